"""The `with` block of a transaction: upkeep comes before it, and settlement and the commit after it."""

from orch_inbox.clock import FOREVER, SECOND
from orch_inbox.core.records import Run
from orch_inbox.core.rules import settlement
from orch_inbox.core.tables import setbacks
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.store.base import Store
from orch_inbox.typing_lite import Callable

Observer = Callable[[Store, Run], None]
"""Is told of each run whose tasks a commit has changed. It may read, and may not write."""


class Scope:
    def __init__(self, store: Store, actor: str, via: str, observer: Observer, *, write: bool) -> None:
        self._store = store
        self._who = (actor, via)
        self._observer = observer
        self._write = write
        self.next_due_in = SECOND  # until the passing of time alone changes something

    def __enter__(self) -> Transaction:
        try:
            while (due_in := self._begin()) <= 0:
                self._store.rollback()
                if not self._keep_up():
                    self._begin()
                    return self._tx
        except BaseException:
            self._store.rollback()
            raise
        self.next_due_in = due_in
        return self._tx

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            if error is None or (isinstance(error, OrchError) and error.commits):
                self._commit(settlement.settle(self._tx))
        finally:
            self._store.rollback()

    def _begin(self) -> int:
        """Open the transaction, and return how long it is until upkeep is due."""
        self._tx = Transaction(self._store, self._store.begin(write=self._write), *self._who)
        due = setbacks.next_upkeep(self._tx)
        return FOREVER if due is None else due - self._tx.now

    def _keep_up(self) -> bool:
        """Apply what fell due in a transaction of its own, so that it stands even if the command is then refused."""
        from orch_inbox.core.rules import upkeep

        try:
            self._commit(upkeep.apply(self._store, self._store.begin(write=True)))
        except DatabaseError:
            if self._write:
                raise
            self._store.rollback()
            return False  # a full disk must not keep anyone from looking
        return True

    def _commit(self, changed: list[Run]) -> None:
        self._store.commit()
        for run in changed:
            self._observer(self._store, run)
