"""What the rest of the product needs to know of an agent client."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from orch_inbox.errors import OrchError


class Needs(NamedTuple):
    """What a client must be given for one task."""

    folder: str
    database_folder: str
    inbox: str
    checks: Sequence[str]
    model: str | None
    last_message: str  # a file for its final words, if its output is not only its own
    guard: Sequence[str] = ()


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


class Adapter(ABC):
    project_skills: str
    user_skills: str
    guard_file: str
    not_logged_in: str
    """A pattern for its own error lines. Its output also quotes the task, which may well be about logins."""

    @abstractmethod
    def arguments(self, needs: Needs, given: Given) -> list[str]:
        """Its command line for one task, with only the rights that the task needs."""

    @abstractmethod
    def carry_guard(self, installed: str, folder: str, given: Given, env: Mapping[str, str]) -> list[str]:
        """Make the guard apply in a task's folder, which lacks uncommitted files. Returns arguments to add."""

    @abstractmethod
    def install_guard(self, root: str, guard: Guard) -> str:
        """Returns the file that it is in."""

    @abstractmethod
    def uninstall_guard(self, installed: str) -> None: ...

    @abstractmethod
    def installed_guard(self, root: str) -> str | None:
        """The file that the guard is in, if it is installed."""

    @abstractmethod
    def guard_warnings(self, installed: str, root: str) -> Iterator[str]:
        """The ways in which this client may skip the guard."""

    def guard_path(self, root: str) -> str:
        return os.path.join(root, self.guard_file)


def unguarded(why: str) -> OrchError:
    return OrchError("cannot_start", why, "Its task was handed back. Put that right, or uninstall the guard.")
