"""What to run for a thread: a plain command, or an agent client with only the rights that the task needs."""

import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orch_inbox.errors import OrchError
from orch_inbox.guard import health, hooks
from orch_inbox.store import location

# Each client's own error lines. Its output also quotes the task, which may well be about logins.
_NOT_LOGGED_IN = {
    "claude": r"please run /login|^(not logged in|invalid api key|failed to authenticate|api error: 401)",
    "codex": r"^ERROR: .*(401 unauthorized|missing environment variable|not logged in|sign in again|codex login)",
    "pi": r"^(no api key|no models available|authentication failed|oauth refresh failed|401\b|.* api error \(401\))",
}
_CODEX_SANDBOX_CHOICES = ("-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox")


@dataclass(frozen=True)
class Needs:
    folder: str
    database_folder: str
    inbox: str
    checks: Sequence[str]
    model: str | None
    last_message: str
    guard: Sequence[str] = ()


@dataclass(frozen=True)
class Runner:
    client: str | None
    executable: str
    arguments: Sequence[str]

    @classmethod
    def find(cls, client: str | None, words: Sequence[str], path: str | None) -> "Runner":
        name, *arguments = [client, *words] if client else words
        if not (found := shutil.which(name, path=path)):
            raise OrchError(
                "cannot_start", f"{name} is not installed, not on PATH or not executable; no task was claimed"
            )
        return cls(client, os.path.abspath(found), arguments)

    @property
    def name(self) -> str:
        return os.path.basename(self.executable)

    def argv(self, needs: Needs) -> list[str]:
        if not self.client:
            return [self.executable, *self.arguments]
        model = self._unless_given("--model", needs.model, "-m") if needs.model else []
        match self.client:
            case "claude":
                # In a rule, these would match more than the check. `inbox done` runs every check in any case.
                checks = [check for check in needs.checks if not set(check) & set("*()")]
                allowed = [f"Bash({command})" for command in ("inbox *", f"{needs.inbox} *", *checks)]
                rights = ["--add-dir", needs.database_folder, "--allowedTools", *allowed]
                mode = self._unless_given("--permission-mode", "acceptEdits")
                return [self.executable, *rights, *mode, *model, *needs.guard, "-p", *self.arguments]
            case "codex":
                sandbox = self._unless_given("--sandbox", "workspace-write", *_CODEX_SANDBOX_CHOICES)
                rights = [*sandbox, "--add-dir", needs.database_folder]
                # A login shell would lose `inbox`, since /etc/profile resets PATH on Debian and others.
                shell = ["-c", "allow_login_shell=false"]
                place = ["-C", needs.folder, "--skip-git-repo-check", "-o", needs.last_message]
                return [self.executable, "exec", *rights, *shell, *place, *model, *self.arguments, "-"]
            case _:
                return [self.executable, "-p", *model, *needs.guard, *self.arguments]

    def carry_guard(self, workspace: str, folder: str, env: Mapping[str, str]) -> list[str]:
        """Makes the workspace's guard apply in a task's folder, which lacks uncommitted files. Returns arguments."""
        if not self.client or not (path := hooks.installed(self.client, location.settings_root(workspace))):
            return []
        match self.client:
            case "claude":
                if not self._given("--settings"):
                    return ["--settings", json.dumps({"hooks": {"PreToolUse": [*hooks.ours(path).values()]}})]
                if not hooks.installed("claude", folder):
                    raise _unguarded("The guard needs Claude Code's --settings, so you cannot give that too.")
                return []
            case "codex":
                if not self._given("--dangerously-bypass-hook-trust") and (why := health.why_codex_skips(path, env)):
                    raise _unguarded(why)
                hooks.extend_codex_to(location.settings_root(folder))
                return []
            case _:  # Pi loads one path once, but refuses to start with two copies
                return ["-e", hooks.installed("pi", folder) or path]

    def could_not_start(self, status: int, output: str) -> bool:
        """126 and 127 are the shell's words for "cannot run that"."""
        if status in (126, 127):
            return True
        return bool(self.client and status > 0 and re.search(_NOT_LOGGED_IN[self.client], output, re.I | re.M))

    def _unless_given(self, flag: str, value: str, *aliases: str) -> list[str]:
        return [] if self._given(flag, *aliases) else [flag, value]

    def _given(self, *flags: str) -> bool:
        return any(argument.partition("=")[0] in flags for argument in self.arguments)


def _unguarded(why: str) -> OrchError:
    return OrchError("cannot_start", why, "Its task was handed back. Put that right, or uninstall the guard.")
