"""What the rest of the product needs to know of an agent client."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from orch_inbox.clients.reading import Reader
from orch_inbox.core.usage import Usage
from orch_inbox.errors import OrchError
from orch_inbox.processes.spawn import SIGTERM


class Needs(NamedTuple):
    """What a client must be given for one task."""

    folder: str
    database_folder: str
    inbox: str
    checks: Sequence[str]
    model: str | None
    guard: Sequence[str] = ()
    allowed: Sequence[str] = ()  # patterns of the commands that it may run without a sandbox
    session: str | None = None  # to go on with
    longest_call: int = 0  # of a tool, in milliseconds
    path: str = os.defpath


class Guard(NamedTuple):
    """What a client's hook must know to call the guard."""

    inbox: Sequence[str]
    policy: str
    database: str
    timeout: int  # seconds


class Given(tuple[str, ...]):
    """The user's own arguments for a client. They win over ours."""

    def has(self, *flags: str) -> bool:
        return any(argument.partition("=")[0] in flags for argument in self)

    def default(self, flag: str, value: str | None, *aliases: str) -> list[str]:
        return [] if value is None or self.has(flag, *aliases) else [flag, value]


class Driver:
    """How a loop runs something. As it is, it runs a plain command."""

    reader: type[Reader] = Reader
    reports_cost = True
    records_are_cheap = False  # to read while it runs
    speaks_acp = False
    forgetful_flags: tuple[str, ...] = ()  # with these, it keeps no session
    stop_signal = SIGTERM
    not_logged_in: str | None = None  # a pattern for what it writes if it ends before its first event

    def command(self, executable: str, needs: Needs, given: Given) -> list[str]:
        """Its command line for one turn, with only the rights that the task needs."""
        return [executable, *given]

    def environment(self, needs: Needs) -> dict[str, str]:
        """Variables for it, where the user has not set them."""
        return {}

    def recorded(self, session: str, env: Mapping[str, str]) -> Usage:
        """All that a session has used, by the client's own files."""
        return Usage()

    def installed_guard(self, root: str) -> str | None:
        """The file that the guard is in, if it is installed."""
        return None

    def carry_guard(self, installed: str, folder: str, given: Given, env: Mapping[str, str]) -> list[str]:
        """Make the guard apply in a task's folder, which lacks uncommitted files. Returns arguments to add."""
        return []


class Adapter(Driver, ABC):
    """A client that can also be given the skills and the guard."""

    project_skills: str
    user_skills: str
    guard_file: str

    @abstractmethod
    def install_guard(self, root: str, guard: Guard) -> str:
        """Returns the file that it is in."""

    @abstractmethod
    def uninstall_guard(self, installed: str) -> None: ...

    @abstractmethod
    def guard_warnings(self, installed: str, root: str) -> Iterator[str]:
        """The ways in which this client may skip the guard."""

    def guard_path(self, root: str) -> str:
        return os.path.join(root, self.guard_file)


def unguarded(why: str) -> OrchError:
    return OrchError("cannot_start", why, "Its task was handed back. Put that right, or uninstall the guard.")
