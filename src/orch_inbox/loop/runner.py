"""What a loop runs for each thread: a plain command, or an agent client."""

import os
import re
import shutil
import zlib
from collections.abc import Callable, Mapping, Sequence
from threading import Event

from orch_inbox import clients, installation
from orch_inbox.clients.adapter import Driver, Given, Needs
from orch_inbox.clients.reading import Reader
from orch_inbox.core.kinds import Tier
from orch_inbox.core.usage import Usage
from orch_inbox.errors import OrchError, invalid, require_extra
from orch_inbox.store import location


class Runner:
    def __init__(
        self, client: clients.Runnable | None, words: Sequence[str], models: Mapping[Tier, str], path: str | None
    ) -> None:
        if not words and client in (None, "acp"):
            raise invalid("say what to run: --client NAME, or -- COMMAND", "inbox work --help")
        name, *arguments = words if client is None or client == "acp" else [client, *words]
        if not (found := shutil.which(name, path=path)):
            raise OrchError(
                "cannot_start", f"{name} is not installed, not on PATH or not executable; no task was claimed"
            )
        self.client = client
        self.models = models
        self.name = os.path.basename(found)
        # Loops with the same key share their outages and their sessions.
        self.key = f"{self.name} {zlib.crc32(os.fsencode(' '.join(words))):08x}" if client in (None, "acp") else name
        self.has_worked = Event()  # it has once exited 0, so it is installed
        self.driver = clients.driver(client) if client else Driver()
        self.reports_cost = bool(client) and self.driver.reports_cost
        self._executable = os.path.abspath(found)
        self._given = Given(arguments)
        self.can_resume = not self._given.has(*self.driver.forgetful_flags)
        if self.driver.speaks_acp:
            require_extra("acp", "acp")

    def argv(self, needs: Needs) -> list[str]:
        return self.driver.command(self._executable, needs, self._given)

    def reader(self, log: Callable[[bytes], None], wake: Callable[[], None], redact: Callable[[str], str]) -> Reader:
        return self.driver.reader(log, wake, redact)

    def recorded(self, session: str, env: Mapping[str, str]) -> Usage:
        """What the client's own files say that a session has used. Their format is its own, and may change."""
        try:
            return self.driver.recorded(session, env)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return Usage()

    def carry_guard(self, workspace: str, folder: str, env: Mapping[str, str]) -> list[str]:
        """Make the workspace's guard, if it has one, apply in a task's folder. Returns arguments to add."""
        if installed := self.driver.installed_guard(location.settings_root(workspace)):
            return self.driver.carry_guard(installed, folder, self._given, env)
        return []

    def could_not_start(self, status: int, complaints: str) -> bool:
        if status in (126, 127):  # the shell's words for "cannot run that"
            return True
        return bool(
            status > 0 and (pattern := self.driver.not_logged_in) and re.search(pattern, complaints, re.I | re.M)
        )


def write_inbox_launcher(files: str) -> str:
    """Give `inbox` a folder of its own, so that putting it on a command's PATH shadows nothing else."""
    location.make_files_folder(files)
    installed_as = zlib.crc32(os.fsencode(" ".join(installation.command("inbox"))))
    installation.write_launcher("inbox", path := os.path.join(files, "bin", f"{installed_as:08x}", "inbox"))
    return path
