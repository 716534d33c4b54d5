"""Opens and closes a `Txn`: what fell due is applied before it, and runs and events are settled after."""

from orch_inbox.clock import FOREVER
from orch_inbox.core.entities import events, runs
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.store.base import Store

_NEXT_DUE = """
    SELECT (SELECT MIN(due_at) FROM threads WHERE due_at IS NOT NULL) AS thread,
           (SELECT MIN(deadline_at) FROM questions WHERE status = 'open' AND deadline_at IS NOT NULL) AS question"""


class Transaction:
    def __init__(self, store: Store, actor: str, via: str, *, write: bool) -> None:
        self._store = store
        self._who = (actor, via)
        self._write = write

    def __enter__(self) -> Txn:
        while True:
            self.tx = Txn(self._store, self._store.begin(write=self._write), *self._who)
            try:
                self.tx.next_due = _next_due(self.tx)
                if self.tx.next_due > self.tx.now:
                    return self.tx
                self._store.rollback()
                self._apply_what_fell_due()
            except BaseException:
                self._store.rollback()
                raise

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            if error is None or (isinstance(error, OrchError) and error.commits):
                _commit(self.tx)
        finally:
            self._store.rollback()

    def _apply_what_fell_due(self) -> None:
        """In a transaction of its own, so that it stands even if the command is then refused."""
        from orch_inbox.core.lifecycle import expiry

        tx = Txn(self._store, self._store.begin(write=True), "system", "clock")
        expiry.apply(tx)
        _commit(tx)


def _next_due(tx: Txn) -> int:
    return min(filter(None, tx.rows(_NEXT_DUE)[0].values()), default=tx.now + FOREVER)


def _commit(tx: Txn) -> None:
    runs.settle(tx)
    events.write(tx)
    tx.store.commit()
