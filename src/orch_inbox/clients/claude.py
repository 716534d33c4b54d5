"""Claude Code."""

import json
import os
import re
from collections.abc import Iterator, Mapping

from orch_inbox.clients import hook_settings
from orch_inbox.clients.adapter import Given, Guard, Needs, unguarded


class Claude(hook_settings.HookedAdapter):
    project_skills = user_skills = ".claude/skills"
    guard_file = ".claude/settings.local.json"  # since the hook names paths of this machine
    not_logged_in = r"please run /login|^(not logged in|invalid api key|failed to authenticate|api error: 401)"

    def arguments(self, needs: Needs, given: Given) -> list[str]:
        # In a rule, these would match more than the check. `inbox done` runs every check in any case.
        checks = [check for check in needs.checks if not set(check) & set("*()")]
        allowed = [f"Bash({command})" for command in ("inbox *", f"{needs.inbox} *", *checks)]
        rights = ["--add-dir", needs.database_folder, "--allowedTools", *allowed]
        mode = given.default("--permission-mode", "acceptEdits")
        return [*rights, *mode, *given.default("--model", needs.model, "-m"), *needs.guard, "-p", *given]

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
