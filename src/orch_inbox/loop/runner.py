"""What a loop runs for each thread: a plain command, or an agent client."""

import os
import re
import shutil
import zlib
from collections.abc import Mapping, Sequence
from threading import Event

from orch_inbox import clients, installation
from orch_inbox.clients.adapter import Given, Needs
from orch_inbox.core.kinds import Tier
from orch_inbox.errors import OrchError
from orch_inbox.store import location


class Runner:
    def __init__(
        self, client: clients.Name | None, words: Sequence[str], models: Mapping[Tier, str], path: str | None
    ) -> None:
        name, *arguments = [client, *words] if client else words
        if not (found := shutil.which(name, path=path)):
            raise OrchError(
                "cannot_start", f"{name} is not installed, not on PATH or not executable; no task was claimed"
            )
        self.client = client
        self.models = models
        self.name = os.path.basename(found)
        self.has_worked = Event()  # it has once exited 0, so it is installed
        self._adapter = clients.adapters()[client] if client else None
        self._executable = os.path.abspath(found)
        self._given = Given(arguments)

    def argv(self, needs: Needs) -> list[str]:
        return [self._executable, *(self._adapter.arguments(needs, self._given) if self._adapter else self._given)]

    def carry_guard(self, workspace: str, folder: str, env: Mapping[str, str]) -> list[str]:
        """Make the workspace's guard, if it has one, apply in a task's folder. Returns arguments to add."""
        if self._adapter and (installed := self._adapter.installed_guard(location.settings_root(workspace))):
            return self._adapter.carry_guard(installed, folder, self._given, env)
        return []

    def could_not_start(self, status: int, output: str) -> bool:
        if status in (126, 127):  # the shell's words for "cannot run that"
            return True
        return bool(self._adapter and status > 0 and re.search(self._adapter.not_logged_in, output, re.I | re.M))


def write_inbox_launcher(files: str) -> str:
    """Give `inbox` a folder of its own, so that putting it on a command's PATH shadows nothing else."""
    location.make_files_folder(files)
    installed_as = zlib.crc32(os.fsencode(" ".join(installation.command("inbox"))))
    installation.write_launcher("inbox", path := os.path.join(files, "bin", f"{installed_as:08x}", "inbox"))
    return path
