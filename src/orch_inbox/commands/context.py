"""What a command is given: the database, who is acting, a way to wait, and a hook for after its output."""

import os
import time
from collections.abc import Callable, Mapping

from orch_inbox import options
from orch_inbox.clock import SECOND, Clock
from orch_inbox.core.records import LEADER
from orch_inbox.core.transaction import Follower, Transaction
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.store import location, open_store
from orch_inbox.store.base import Store
from orch_inbox.text import quote
from orch_inbox.typing_lite import Any, Data, TypeVar

T = TypeVar("T")
_LOOK_AGAIN = 5.0  # seconds: a writer may have been killed between its commit and its wake-up call

Prompter = Callable[[Data, Callable[[], bool]], list[str] | None]
"""Shows a question at a terminal. Returns the answer, or None once the callback says that it is too late."""


class Display:
    """Where a long-running command tells a person what it is doing. This one tells nobody."""

    def tell(self, kind: str, subject: str, text: str) -> None:
        """One line of news, such as a claim or an outcome."""

    def busy(self, key: str, label: str | None) -> None:
        """Show something as in progress, or with no label as over."""

    def banner(self, title: str, *lines: str) -> None:
        """The start of something large, such as a phase."""

    def frame(self, frame: Data | None) -> bool:
        """The latest look at a run. True if it is kept on a screen, false if its events were printed as lines."""
        return False

    def replay(self, turns: list[Data]) -> None:
        """A recorded conversation, at its own pace."""

    def close(self) -> None:
        """Take down what is in progress, before a prompt or the reply."""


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
        self._database: str | None = None
        self._store: Store | None = None
        self._latest: Transaction | None = None
        self._after_output: list[Callable[[Txn], Any]] = []

    @property
    def database(self) -> str:
        if self._database is None:
            given = (self.env.get("ORCH_DB") or None) if self._db_flag is None else self._db_flag
            try:
                self._database = location.default_database(os.getcwd()) if given is None else options.path(given)
            except OrchError as error:
                raise OrchError(error.code, f"--db: {error.message}") from None
        return self._database

    def default_to(self, database: str) -> None:
        """Use this database, unless the caller named one."""
        if self._db_flag is None and not self.env.get("ORCH_DB"):
            self._db_flag = self._database = database

    @property
    def files(self) -> str:
        return location.files_folder(self.database)

    def open(self, *, create: bool = False) -> Store:
        if self._store is None:
            self._store = open_store(self.database, self.clock, create=create)
        return self._store

    def use_memory(self) -> None:
        """From here on, work on a new database that nobody else can see."""
        self.in_memory = True
        self._store = open_store(":memory:", self.clock, create=True)

    def twin(self) -> "Context":
        """For another thread: the same database, on a connection of its own."""
        other = Context(self._db_flag, env=self.env, clock=self.clock)
        other.actor, other.via, other.display = self.actor, self.via, self.display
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
        if (found := look()) is not None or not timeout:
            return found
        while True:
            self.stop_if_cancelled()
            self.open().listen()
            found, left = look(), give_up - time.monotonic()
            if found is not None or left <= 0:
                return found
            due = (self._latest.tx.next_due - self._latest.tx.now + 1) / SECOND if self._latest else every
            self.open().sleep(min(left, due, every), self._alarm and self._alarm[0])
            if self._alarm:
                try:
                    os.read(self._alarm[0], 4096)
                except BlockingIOError:
                    pass

    def reply_now(self, data: Data) -> None:
        """For a command that goes on after its one reply, such as a server."""
        self.print_reply(data)
        self.replied = True

    def once_shown(self, mark: Callable[[Txn], Any]) -> None:
        """Write `mark` only after the reply is out, so that a caller killed before then loses nothing."""
        self._after_output.append(mark)

    def output_written(self) -> None:
        marks, self._after_output = self._after_output, []
        if marks:
            with self.write() as tx:
                for mark in marks:
                    mark(tx)

    def output_lost(self) -> None:
        self._after_output.clear()

    def command_line(self, line: str) -> str:
        """A line to suggest, which reaches the same database as this call did."""
        if self._db_flag and line.startswith(("orch ", "inbox ")) and not line.endswith("--help"):
            return f"{line} --db {quote(self.database)}"
        return line

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None

    def __del__(self) -> None:
        for fd in self._alarm or ():  # not in `close`, after which another thread may still call `wake`
            os.close(fd)
