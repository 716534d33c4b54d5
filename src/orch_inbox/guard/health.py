"""The ways in which an installed guard may be doing nothing, or blocking everything."""

import os
import re
from collections.abc import Iterator

from orch_inbox import text
from orch_inbox.errors import OrchError
from orch_inbox.guard import hooks, parser, policy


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
    if "codex" in clients:
        config = os.path.join(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"), "config.toml")
        if f"{clients['codex']}:pre_tool_use" not in _read(config):
            yield "Codex has not trusted the guard's hook, so it runs commands unguarded. Trust it with /hooks."
    if "pi" in clients:
        yield "Pi skips the guard in a project that it does not trust, unless it is started with -a."


def _read(path: str) -> str:
    return text.read_file(path) if os.path.isfile(path) else ""
