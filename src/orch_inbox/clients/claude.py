"""Claude Code."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from functools import cache

from orch_inbox.clients import claude_events, hook_settings
from orch_inbox.clients.adapter import Given, Guard, Needs, unguarded
from orch_inbox.core.usage import Usage
from orch_inbox.processes.spawn import SIGINT

_SANDBOX = {
    "enabled": True,
    "autoAllowBashIfSandboxed": True,
    "allowUnsandboxedCommands": False,
    "failIfUnavailable": True,
}


class Claude(hook_settings.HookedAdapter):
    project_skills = user_skills = ".claude/skills"
    guard_file = ".claude/settings.local.json"  # since the hook names paths of this machine
    not_logged_in = r"please run /login|^(not logged in|invalid api key|failed to authenticate|api error: 401)"
    reader = claude_events.ClaudeReader
    forgetful_flags = ("--no-session-persistence",)
    stop_signal = SIGINT  # after which it still reports its cost

    def command(self, executable: str, needs: Needs, given: Given) -> list[str]:
        settings = json.loads(needs.guard[1]) if needs.guard else {}
        # In a rule, these would match more than the check. `inbox done` runs every check in any case.
        checks = [check for check in needs.checks if not set(check) & set("*()")]
        rules = [f"Bash({command})" for command in ("inbox *", f"{needs.inbox} *", *checks, *needs.allowed)]
        if not given.has("--settings") and _can_be_sandboxed(needs.path):
            # Without the rule, it still refuses a command that it cannot read, such as one with a variable.
            settings["sandbox"], rules = _SANDBOX, ["Bash"]
        return [
            *(executable, "--add-dir", needs.database_folder, "--allowedTools", *rules),
            *given.default("--permission-mode", "acceptEdits"),
            *given.default("--model", needs.model, "-m"),
            *given.default("--settings", json.dumps(settings) if settings else None),
            *given.default("--resume", needs.session),
            *("--output-format", "stream-json", "--verbose", "--include-partial-messages", "-p", *given),
        ]

    def environment(self, needs: Needs) -> dict[str, str]:
        """Past its limit it would send a command to the background, and so kill an `inbox done` with slow checks."""
        return dict.fromkeys(
            ("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS"), str(min(2 * needs.longest_call, 2**31 - 1))
        )

    def recorded(self, session: str, env: Mapping[str, str]) -> Usage:
        return claude_events.recorded(session, env)

    def carry_guard(self, installed: str, folder: str, given: Given, env: Mapping[str, str]) -> list[str]:
        if not given.has("--settings"):
            return ["--settings", json.dumps({"hooks": {"PreToolUse": [*hook_settings.ours(installed).values()]}})]
        if not self.installed_guard(folder):
            raise unguarded("The guard needs Claude Code's --settings, so you cannot give that too.")
        return []

    def install_guard(self, root: str, guard: Guard) -> str:
        return hook_settings.install(self.guard_path(root), guard, onFailure="block")

    def guard_warnings(self, installed: str, root: str) -> Iterator[str]:
        files = (installed, os.path.join(root, ".claude/settings.json"), os.path.expanduser("~/.claude/settings.json"))
        if any(re.search(r'"disableAllHooks"\s*:\s*true', hook_settings.read(file)) for file in files):
            yield "Claude Code's settings have disableAllHooks, so it runs commands unguarded."
        yield "Claude Code skips the guard when it is started with --bare."


@cache
def _can_be_sandboxed(path: str) -> bool:
    """On Linux it needs bubblewrap and socat, and namespaces, which a container may forbid."""
    if sys.platform == "darwin":
        return True
    if not ((bwrap := shutil.which("bwrap", path=path)) and shutil.which("socat", path=path)):
        return False
    trial = [bwrap, "--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "true"]
    return subprocess.run(trial, capture_output=True).returncode == 0
