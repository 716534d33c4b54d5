"""One thread's way to the database: finding it, opening it, and waiting for it to change."""

import os
import time

from orch_inbox.clock import SECOND, Clock
from orch_inbox.core.tables import home
from orch_inbox.errors import ConnectionLost, OrchError
from orch_inbox.runtime.scope import Observer, Scope
from orch_inbox.store import location
from orch_inbox.store.base import Store
from orch_inbox.store.database import Database
from orch_inbox.typing_lite import Callable, Mapping, TypeVar

T = TypeVar("T")

_LOOK_AGAIN = 5.0  # seconds: a writer may have been killed between its commit and its wake-up call


class Connection:
    def __init__(self, flag: str | None, env: Mapping[str, str], clock: Clock, observer: Observer) -> None:
        self.flag = flag  # what --db said
        self.clock = clock
        self.cancelled = False
        self.in_memory = False
        reconnect = env.get("ORCH_RECONNECT", "")
        self.patience = float(reconnect) if reconnect.isdecimal() else 0  # seconds to wait for a server
        self._env = env
        self._observer = observer
        self._database: Database | None = None
        self._store: Store | None = None
        self._latest: Scope | None = None
        self._alarm: tuple[int, int] | None = None

    @property
    def database(self) -> Database:
        if self._database is None:
            given = (self._env.get("ORCH_DB") or None) if self.flag is None else self.flag
            try:
                self._database = Database(location.default_database(os.getcwd()) if given is None else given)
            except OrchError as error:
                raise OrchError(error.code, f"--db: {error.message}") from None
        return self._database

    @property
    def is_open(self) -> bool:
        return self._store is not None

    def default_to(self, database: str) -> None:
        """Use this database, unless the caller named one."""
        if self.flag is None and not self._env.get("ORCH_DB"):
            self.flag, self._database = database, None

    def open(self, *, create: bool = False) -> Store:
        if self._store is None:
            self._store = self.database.open(
                self.clock, lambda waited: waited < self.patience and not self.cancelled, create=create
            )
            if not self.database.is_remote:
                self._settle_in(self._store)
        return self._store

    def _settle_in(self, store: Store) -> None:
        try:
            file, seen = os.path.realpath(self.database.name), home.last_seen(store)
            if not seen or seen.file != file:
                from orch_inbox.runtime import relocation

                relocation.follow(store, file)
        except BaseException:
            self.close()
            raise
        if os.path.basename(folder := os.path.dirname(file)) == location.FOLDER:
            location.shelter(folder)  # each time, since `git init` may have come after `orch init`

    def await_creation(self, timeout: int) -> int:
        """Wait for the project's default database to exist, and return what is left of the timeout.

        Any other that is missing is more likely a typing error, and is refused at once.
        """
        give_up = time.monotonic() + timeout / SECOND
        while True:
            try:
                self.open()
                return max(0, round((give_up - time.monotonic()) * SECOND))
            except OrchError as error:
                if error.code != "no_database" or self.database.name != location.default_database(os.getcwd()):
                    raise
                if time.monotonic() >= give_up:
                    message = f"there is no database at {self.database.name} yet"
                    raise OrchError("timeout", message, "Wait again, or run this in the project's folder.") from None
            self.stop_if_cancelled()
            self.forget()
            time.sleep(0.05)

    def use_memory(self) -> None:
        """From here on, work on a new database that nobody else can see."""
        from orch_inbox.store.sqlite import SqliteStore

        self.in_memory = True
        self._store = SqliteStore(":memory:", self.clock, create=True)

    def transaction(self, actor: str, via: str, *, write: bool) -> Scope:
        self._latest = Scope(self.open(), actor, via, self._observer, write=write)
        return self._latest

    def twin(self) -> "Connection":
        """Another to the same database, for another thread."""
        other = Connection(self.flag, self._env, self.clock, self._observer)
        other._database, other._alarm = self._database, os.pipe()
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

    def wait(self, look: Callable[[], T | None], timeout: int, *, every: float = _LOOK_AGAIN) -> T | None:
        """Call `look` now, after each commit and when something falls due, until it finds something or time is up."""
        give_up = time.monotonic() + timeout / SECOND
        if (found := self._ride_out(look, give_up)) is not None or not timeout:
            return found
        while True:
            self.stop_if_cancelled()
            self.open().listen()
            found, left = self._ride_out(look, give_up), give_up - time.monotonic()
            if found is not None or left <= 0:
                return found
            due = (self._latest.next_due_in + 1) / SECOND if self._latest else every
            self.open().sleep(min(left, due, every), self._alarm and self._alarm[0])
            if self._alarm:
                try:
                    os.read(self._alarm[0], 4096)
                except BlockingIOError:
                    pass

    def persist(self, step: Callable[[], T]) -> T:
        """Run a step that is safe to repeat, and repeat it if the server goes away in the middle."""
        return self._ride_out(step, time.monotonic() + self.patience)

    def _ride_out(self, step: Callable[[], T], give_up: float) -> T:
        while True:
            try:
                return step()
            except ConnectionLost:
                self.stop_if_cancelled()
                if self._store is None or time.monotonic() >= give_up:  # one that was never there is no restart
                    raise
            time.sleep(0.2)

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None

    def forget(self) -> None:
        """Close it, and look for the database afresh when it is next used."""
        self.close()
        self._database = None

    def __del__(self) -> None:
        for fd in self._alarm or ():  # not in `close`, after which another thread may still call `wake`
            os.close(fd)
