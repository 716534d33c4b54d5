"""What to run for a thread: a plain command, or an agent client with only the rights that the task needs."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from orch_inbox.errors import OrchError

_NOT_LOGGED_IN = re.compile(
    r"not logged in|/login\b|invalid api key|no api key|missing .{0,40}(api.?key|authentication)"
    r"|401 unauthorized|authentication.(error|failed)|no models? (available|selected)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Needs:
    folder: str
    database_folder: str
    inbox: str
    checks: Sequence[str]
    model: str | None
    last_message: str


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
                allowed = ["Bash(inbox *)", f"Bash({needs.inbox} *)", *(f"Bash({check})" for check in needs.checks)]
                rights = ["--add-dir", needs.database_folder, "--allowedTools", *allowed]
                mode = self._unless_given("--permission-mode", "acceptEdits")
                return [self.executable, *rights, *mode, *model, "-p", *self.arguments]
            case "codex":
                rights = [*self._unless_given("--sandbox", "workspace-write", "-s"), "--add-dir", needs.database_folder]
                place = ["-C", needs.folder, "--skip-git-repo-check", "-o", needs.last_message]
                return [self.executable, "exec", *rights, *place, *model, *self.arguments, "-"]
            case _:
                return [self.executable, "-p", *model, *self.arguments]

    def could_not_start(self, status: int, output: str) -> bool:
        """126 and 127 are the shell's words for "cannot run that"."""
        return status in (126, 127) or bool(self.client and status > 0 and _NOT_LOGGED_IN.search(output))

    def _unless_given(self, flag: str, value: str, *aliases: str) -> list[str]:
        given = {argument.partition("=")[0] for argument in self.arguments}
        return [] if given & {flag, *aliases} else [flag, value]
