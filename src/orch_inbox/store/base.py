"""What the rules need from a database."""

from abc import ABC, abstractmethod

from orch_inbox.errors import DatabaseError
from orch_inbox.typing_lite import Any, Data, NotRequired, Sequence, TypedDict

FORMAT = 2


class Engine(TypedDict):
    engine: str
    journal_mode: NotRequired[str]
    synchronous: NotRequired[str]
    fsync: NotRequired[str]


class Store(ABC):
    """One connection. SQL is in the subset that SQLite and PostgreSQL share, with `?` for parameters."""

    LIKE = "LIKE"  # the operator that ignores letter case

    @abstractmethod
    def begin(self, *, write: bool) -> int:
        """Open a transaction, the only writing one if `write`, and return the time.

        It is refused if the database has been deleted, replaced or upgraded since it was opened.
        """

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...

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
    def check(self) -> tuple[Engine, list[str]]:
        """The engine's name, its settings, and any problems that it finds in itself."""

    @abstractmethod
    def tables(self) -> dict[str, list[str]]:
        """Each with its primary key, in the order of their creation."""

    @abstractmethod
    def go_on_numbering(self, table: str, key: str) -> None:
        """After rows were inserted with ids of their own."""

    @abstractmethod
    def close(self) -> None: ...


def missing(address: str) -> DatabaseError:
    hint = "Check --db or ORCH_DB. A new database is made by `orch init` or `orch run create`."
    return DatabaseError("no_database", f"there is no database at {address}", hint)


def replaced(address: str) -> DatabaseError:
    message = f"the database at {address} was deleted, moved or replaced while this was running"
    return DatabaseError("no_database", message, "Start it again, where the database is now.")


def refuse_newer(address: str, found: int) -> None:
    if found > FORMAT:
        message = f"{address} has format {found}, and this program knows formats up to {FORMAT}"
        raise DatabaseError("newer_database", message, "Upgrade orch and inbox.")
