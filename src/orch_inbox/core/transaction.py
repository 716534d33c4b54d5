"""Opens and closes a `Txn`: what fell due is applied before it, and runs and events are settled after."""

from orch_inbox.clock import FOREVER
from orch_inbox.core.entities import events, runs
from orch_inbox.core.records import Run
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.store.base import Store
from orch_inbox.typing_lite import Callable

_NEXT_DUE = """
    SELECT (SELECT MIN(due_at) FROM threads WHERE due_at IS NOT NULL) AS thread,
           (SELECT MIN(deadline_at) FROM questions WHERE status = 'open' AND deadline_at IS NOT NULL) AS question"""


class Follower:
    """Hears of each change to the tasks of a pipeline's run, whichever command made it."""

    def before_commit(self, tx: Txn, run: Run) -> None:
        pass

    def after_commit(self, store: Store, run: Run) -> None:
        pass


class Transaction:
    def __init__(self, store: Store, actor: str, via: str, follower: Callable[[], Follower], *, write: bool) -> None:
        self._follower = follower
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
                self._commit(self.tx)
        finally:
            self._store.rollback()

    def _apply_what_fell_due(self) -> None:
        """In a transaction of its own, so that it stands even if the command is then refused."""
        from orch_inbox.core.lifecycle import expiry

        tx = Txn(self._store, self._store.begin(write=True), "system", "clock")
        expiry.apply(tx)
        self._commit(tx)

    def _commit(self, tx: Txn) -> None:
        followed = [run for run in runs.settle(tx) if run.pipeline]
        for run in followed:
            self._follower().before_commit(tx, run)
        runs.settle(tx)
        events.write(tx)
        self._store.commit()
        for run in followed:
            self._follower().after_commit(self._store, run)


def _next_due(tx: Txn) -> int:
    return min(filter(None, tx.rows(_NEXT_DUE)[0].values()), default=tx.now + FOREVER)
