"""What the rules need from a database."""

import os
from abc import ABC, abstractmethod

from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Any, Data, Sequence

SCHEMA_VERSION = 1


class Store(ABC):
    """One connection. SQL is in the subset that SQLite and PostgreSQL share, with `?` for parameters."""

    @abstractmethod
    def begin(self, *, write: bool) -> int:
        """Open a transaction, the only writing one if `write`, and return the time."""

    @abstractmethod
    def commit(self) -> None:
        """Commit durably, and wake the waiters if anything was written."""

    @abstractmethod
    def rollback(self) -> None: ...

    @abstractmethod
    def query(self, sql: str, params: Sequence[Any] = ()) -> list[Data]: ...

    @abstractmethod
    def change(self, sql: str, rows: Sequence[Sequence[Any]]) -> int:
        """Run a statement once for each row of parameters, and return how many rows changed."""

    @abstractmethod
    def listen(self) -> None:
        """Start noting commits. Call it before looking, so that none falls between a look and a sleep."""

    @abstractmethod
    def sleep(self, seconds: float, alarm: int | None) -> None:
        """Return after a commit since `listen`, once `alarm` is readable, or after `seconds`. The query decides."""

    @abstractmethod
    def check(self) -> Data:
        """The engine's name, its settings, and any `problems` that it finds in itself."""

    @abstractmethod
    def tables(self) -> dict[str, list[str]]:
        """Each with its primary key, in the order of their creation."""

    @abstractmethod
    def go_on_numbering(self, table: str, key: str) -> None:
        """After rows were inserted with ids of their own."""

    @abstractmethod
    def close(self) -> None: ...


def migrations_after(version: int) -> list[str]:
    folder = os.path.join(os.path.dirname(__file__), "migrations")
    scripts = []
    for number in range(version + 1, SCHEMA_VERSION + 1):
        with open(os.path.join(folder, f"{number:04d}.sql"), encoding="utf-8") as file:
            scripts.append(file.read())
    return scripts


def missing(address: str) -> OrchError:
    hint = "Check --db or ORCH_DB. A new database is made by `orch init` or `orch run create`."
    return OrchError("no_database", f"there is no database at {address}", hint)


def refuse_newer(address: str, version: int) -> None:
    if version > SCHEMA_VERSION:
        message = f"{address} has format {version}, and this program knows formats up to {SCHEMA_VERSION}"
        raise OrchError("newer_database", message, "Upgrade orch and inbox.")
