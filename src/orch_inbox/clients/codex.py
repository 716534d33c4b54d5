"""Codex."""

import hashlib
import json
import os
import tomllib
from collections.abc import Iterator, Mapping

from orch_inbox.clients import codex_events, hook_settings
from orch_inbox.clients.adapter import Given, Guard, Needs, unguarded
from orch_inbox.core.usage import Usage
from orch_inbox.errors import OrchError
from orch_inbox.store import location
from orch_inbox.typing_lite import Data

_SANDBOX_CHOICES = ("-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox")


class Codex(hook_settings.HookedAdapter):
    project_skills = user_skills = ".agents/skills"
    guard_file = ".codex/hooks.json"
    not_logged_in = r"^error: .*(401 unauthorized|missing environment variable|not logged in|sign in again|codex login)"
    reader = codex_events.CodexReader
    forgetful_flags = ("--ephemeral",)
    reports_cost = False
    records_are_cheap = True

    def command(self, executable: str, needs: Needs, given: Given) -> list[str]:
        rights = [*given.default("--sandbox", "workspace-write", *_SANDBOX_CHOICES), "--add-dir", needs.database_folder]
        # A login shell would lose `inbox`, since /etc/profile resets PATH on Debian and others.
        shell = ["-c", "allow_login_shell=false"]
        place = ["-C", needs.folder, "--skip-git-repo-check", *["--json"] * (not given.has("--json"))]
        model, resume = given.default("--model", needs.model, "-m"), ["resume", needs.session] if needs.session else []
        return [executable, "exec", *rights, *shell, *place, *model, *given, *resume, "-"]

    def recorded(self, session: str, env: Mapping[str, str]) -> Usage:
        return codex_events.recorded(session, env)

    def carry_guard(self, installed: str, folder: str, given: Given, env: Mapping[str, str]) -> list[str]:
        if not given.has("--dangerously-bypass-hook-trust") and (why := _why_it_skips(installed, env)):
            raise unguarded(why)
        _extend_to(location.settings_root(folder))
        return []

    def install_guard(self, root: str, guard: Guard) -> str:
        _extend_to(root)
        return hook_settings.install(self.guard_path(root), guard)

    def guard_warnings(self, installed: str, root: str) -> Iterator[str]:
        if why := _why_it_skips(installed, os.environ):
            yield why

    def guard_path(self, root: str) -> str:
        if os.path.isfile(f"{root}/.git") and os.path.isdir(f"{(main := location.project_root(root))}/.git"):
            root = main
        return super().guard_path(root)


def _extend_to(checkout: str) -> None:
    """In a linked worktree, Codex runs the main work tree's hooks, but only if it finds this folder, even empty."""
    os.makedirs(os.path.join(checkout, ".codex"), exist_ok=True)


def _why_it_skips(path: str, env: Mapping[str, str]) -> str | None:
    """Codex says nothing when it skips a hook, so this reads its records as Codex 0.177 writes them."""
    home, root = env.get("CODEX_HOME") or os.path.expanduser("~/.codex"), os.path.dirname(os.path.dirname(path))
    try:
        config, project = (
            tomllib.loads(hook_settings.read(f"{folder}/config.toml")) for folder in (home, f"{root}/.codex")
        )
        if (config.get("features", {}) | project.get("features", {})).get("hooks") is False:
            return "Codex's settings switch hooks off, so it runs commands unguarded."
        if config.get("projects", {}).get(root, {}).get("trust_level") != "trusted":
            return f"Codex has not trusted {root}, so it runs commands unguarded. Trust it, then the hook with /hooks."
        for (i, j), group in hook_settings.ours(path).items():
            state = config.get("hooks", {}).get("state", {}).get(f"{path}:pre_tool_use:{i}:{j}", {})
            if state.get("trusted_hash") == _hash(group):
                off = "The guard's hook is switched off in Codex's /hooks, so it runs commands unguarded."
                return None if state.get("enabled", True) else off
    except (OrchError, ValueError, AttributeError, TypeError) as error:
        return f"Codex's settings cannot be read, so it may run commands unguarded: {error}"
    return "Codex has not trusted the guard's hook as it is now, so it runs commands unguarded. Trust it with /hooks."


def _hash(group: Data) -> str:
    hook = group | {"event_name": "pre_tool_use", "hooks": [{"async": False} | group["hooks"][0]]}
    canonical = json.dumps(hook, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"
