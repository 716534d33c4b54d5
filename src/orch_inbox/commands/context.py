"""What a command is given: the database, who is acting, a way to wait, and a hook for after its output."""

import os
import time

from orch_inbox.clock import SECOND, Clock
from orch_inbox.commands.person import Display, Prompter
from orch_inbox.core.records import LEADER
from orch_inbox.core.transaction import Follower, Transaction
from orch_inbox.core.txn import Txn
from orch_inbox.errors import ConnectionLost, OrchError
from orch_inbox.store import location
from orch_inbox.store.base import Store
from orch_inbox.store.database import Database
from orch_inbox.text import quote
from orch_inbox.typing_lite import Any, Callable, Data, Mapping, TypeVar

T = TypeVar("T")
_LOOK_AGAIN = 5.0  # seconds: a writer may have been killed between its commit and its wake-up call

Mark = Callable[[Txn], Any]


def _pipeline() -> Follower:
    from orch_inbox.pipeline.follower import PipelineFollower

    return PipelineFollower()


class Context:
    def __init__(
        self, db: str | None = None, *, env: Mapping[str, str] = os.environ, clock: Clock | None = None
    ) -> None:
        self.env = env
        self.clock = clock or Clock()
        self.actor = LEADER
        self.via = "cli"
        self.json = True
        self.prompter: Prompter | None = None
        self.prompt_via = "terminal"
        self.in_memory = False
        self.replied = False
        self.print_reply: Callable[[Data], None] = lambda data: None
        self.display = Display()
        self._alarm: tuple[int, int] | None = None
        self.cancelled = False
        self._db_flag = db
        self._database: Database | None = None
        self.workspace: str | None = None  # the checkout of a worker on another machine
        reconnect = env.get("ORCH_RECONNECT", "")
        self.patience = float(reconnect) if reconnect.isdecimal() else 0  # seconds to wait for a server
        self._store: Store | None = None
        self._latest: Transaction | None = None
        self._after_output: list[Mark] = []

    @property
    def db(self) -> Database:
        if self._database is None:
            given = (self.env.get("ORCH_DB") or None) if self._db_flag is None else self._db_flag
            try:
                self._database = Database(location.default_database(os.getcwd()) if given is None else given)
            except OrchError as error:
                raise OrchError(error.code, f"--db: {error.message}") from None
        return self._database

    @property
    def database(self) -> str:
        return self.db.name

    @property
    def files(self) -> str:
        return self.db.files(self.workspace)

    def default_to(self, database: str) -> None:
        """Use this database, unless the caller named one."""
        if self._db_flag is None and not self.env.get("ORCH_DB"):
            self._db_flag, self._database = database, None

    def open(self, *, create: bool = False) -> Store:
        if self._store is None:
            self._store = self.db.open(
                self.clock, lambda waited: waited < self.patience and not self.cancelled, create=create
            )
        return self._store

    def use_memory(self) -> None:
        """From here on, work on a new database that nobody else can see."""
        from orch_inbox.store.sqlite import SqliteStore

        self.in_memory = True
        self._store = SqliteStore(":memory:", self.clock, create=True)

    def twin(self) -> "Context":
        """For another thread: the same database, on a connection of its own."""
        other = Context(self._db_flag, env=self.env, clock=self.clock)
        other.actor, other.via, other.display = self.actor, self.via, self.display
        other.workspace, other._database = self.workspace, self._database
        other._alarm = os.pipe()
        for fd in other._alarm:
            os.set_blocking(fd, False)
        return other

    def wake(self) -> None:
        """From any thread: make a twin's wait look again."""
        if self._alarm:
            try:
                os.write(self._alarm[1], b".")
            except BlockingIOError:
                pass  # it has plenty to wake for

    def cancel(self) -> None:
        """From any thread: what Ctrl-C is to the main one."""
        self.cancelled = True
        self.wake()

    def stop_if_cancelled(self) -> None:
        if self.cancelled:
            raise KeyboardInterrupt

    def read(self) -> Transaction:
        self._latest = Transaction(self.open(), self.actor, self.via, _pipeline, write=False)
        return self._latest

    def write(self, actor: str | None = None, via: str | None = None) -> Transaction:
        self._latest = Transaction(self.open(), actor or self.actor, via or self.via, _pipeline, write=True)
        return self._latest

    def wait(self, look: Callable[[], T | None], timeout: int, *, every: float = _LOOK_AGAIN) -> T | None:
        """Call `look` now, after each commit and when something falls due, until it finds something or time is up."""
        give_up = time.monotonic() + timeout / SECOND
        if (found := self._riding_out(look, give_up)) is not None or not timeout:
            return found
        while True:
            self.stop_if_cancelled()
            self.open().listen()
            found, left = self._riding_out(look, give_up), give_up - time.monotonic()
            if found is not None or left <= 0:
                return found
            due = (self._latest.tx.next_due - self._latest.tx.now + 1) / SECOND if self._latest else every
            self.open().sleep(min(left, due, every), self._alarm and self._alarm[0])
            if self._alarm:
                try:
                    os.read(self._alarm[0], 4096)
                except BlockingIOError:
                    pass

    def persist(self, step: Callable[[], T]) -> T:
        """For a step that is safe to repeat: do so if the server went away in the middle of it."""
        return self._riding_out(step, time.monotonic() + self.patience)

    def _riding_out(self, step: Callable[[], T], give_up: float) -> T:
        while True:
            try:
                return step()
            except ConnectionLost:
                self.stop_if_cancelled()
                if self._store is None or time.monotonic() >= give_up:  # one that was never there is no restart
                    raise
            time.sleep(0.2)

    def reply_now(self, data: Data) -> None:
        """For a command that goes on after its one reply, such as a server."""
        self.print_reply(data)
        self.replied = True

    def once_shown(self, mark: Mark) -> None:
        """Write `mark` only after the reply is out, so that a caller killed before then loses nothing."""
        self._after_output.append(mark)

    def take_marks(self) -> list[Mark]:
        marks, self._after_output = self._after_output, []
        return marks

    def output_written(self) -> None:
        if marks := self.take_marks():
            try:
                with self.write() as tx:
                    for mark in marks:
                        mark(tx)
            except OrchError:
                pass  # the reply stands; the worst that follows is being shown something twice

    def command_line(self, line: str) -> str:
        """A line to suggest, which reaches the same database as this call did."""
        if self._db_flag and self._database and line.startswith(("orch ", "inbox ")) and not line.endswith("--help"):
            return f"{line} --db {quote(self.database)}"
        return line

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None

    def __del__(self) -> None:
        for fd in self._alarm or ():  # not in `close`, after which another thread may still call `wake`
            os.close(fd)
