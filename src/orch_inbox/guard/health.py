"""The ways in which an installed guard may be doing nothing, or blocking everything."""

import hashlib
import json
import os
import re
import tomllib

from orch_inbox import text
from orch_inbox.errors import OrchError
from orch_inbox.guard import hooks, parser, policy
from orch_inbox.typing_lite import Data, Iterator, Mapping


def warnings(root: str) -> Iterator[str]:
    clients = {client: path for client in hooks.FILES if (path := hooks.installed(client, root))}
    if not clients:
        return
    try:
        parser.find_shfmt()
        if os.path.exists(policy.default_path()) and not policy.load(None):
            yield "The guard is installed, but its policy switches it off."
        for path in clients.values():
            if policy.default_path() in _read(path):
                policy.load(policy.default_path())
    except OrchError as error:
        yield f"The guard blocks every command: {error.message}"
        return
    if "claude" in clients:
        files = (
            clients["claude"],
            os.path.join(root, ".claude/settings.json"),
            os.path.expanduser("~/.claude/settings.json"),
        )
        if any(re.search(r'"disableAllHooks"\s*:\s*true', _read(file)) for file in files):
            yield "Claude Code's settings have disableAllHooks, so it runs commands unguarded."
        yield "Claude Code skips the guard when it is started with --bare."
    if "codex" in clients and (why := why_codex_skips(clients["codex"], os.environ)):
        yield why
    if "pi" in clients:
        yield "Pi skips the guard in a project that it does not trust, unless started with -a or by `inbox work`."


def why_codex_skips(path: str, env: Mapping[str, str]) -> str | None:
    """Codex says nothing when it skips a hook, so this reads its records as Codex 0.177 writes them."""
    home, root = env.get("CODEX_HOME") or os.path.expanduser("~/.codex"), os.path.dirname(os.path.dirname(path))
    try:
        config, project = (tomllib.loads(_read(f"{folder}/config.toml")) for folder in (home, f"{root}/.codex"))
        if (config.get("features", {}) | project.get("features", {})).get("hooks") is False:
            return "Codex's settings switch hooks off, so it runs commands unguarded."
        if config.get("projects", {}).get(root, {}).get("trust_level") != "trusted":
            return f"Codex has not trusted {root}, so it runs commands unguarded. Trust it, then the hook with /hooks."
        for (i, j), group in hooks.ours(path).items():
            state = config.get("hooks", {}).get("state", {}).get(f"{path}:pre_tool_use:{i}:{j}", {})
            if state.get("trusted_hash") == _codex_hash(group):
                off = "The guard's hook is switched off in Codex's /hooks, so it runs commands unguarded."
                return None if state.get("enabled", True) else off
    except (OrchError, ValueError, AttributeError, TypeError) as error:
        return f"Codex's settings cannot be read, so it may run commands unguarded: {error}"
    return "Codex has not trusted the guard's hook as it is now, so it runs commands unguarded. Trust it with /hooks."


def _codex_hash(group: Data) -> str:
    hook = group | {"event_name": "pre_tool_use", "hooks": [{"async": False} | group["hooks"][0]]}
    canonical = json.dumps(hook, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def _read(path: str) -> str:
    return text.read_file(path) if os.path.isfile(path) else ""
