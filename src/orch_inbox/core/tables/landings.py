"""The landing queue of each run, and what has landed."""

from orch_inbox.clock import SECOND
from orch_inbox.core.records import Landing, Run, Task, Thread
from orch_inbox.core.states import LandingStatus
from orch_inbox.core.transaction import ALL, Transaction
from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Sequence

DUE: tuple[LandingStatus, ...] = ("waiting", "checking", "decided")
"""A lander has something to do for one in these."""
OPEN: tuple[LandingStatus, ...] = (*DUE, "held")

_TIME_TO_COME = 5 * SECOND


def of_thread(tx: Transaction, thread: Thread) -> Landing | None:
    return tx.first(Landing, "thread_id = ?", thread.thread_id)


def with_status(tx: Transaction, run_id: str, *statuses: LandingStatus, limit: int = ALL) -> list[Landing]:
    where = f"status IN ({', '.join(map(repr, statuses))}) AND run_id = ? ORDER BY landing_id LIMIT ?"
    return tx.all(Landing, where, run_id, limit)


def runs_with_some_due(tx: Transaction, run_id: str | None) -> list[Run]:
    due = f"SELECT run_id FROM landings WHERE status IN {DUE} AND ? IN ('', run_id)"
    return tx.all(Run, f"run_id IN ({due})", run_id or "")


def being_repaired(tx: Transaction, run_id: str) -> list[Landing]:
    """The results that were sent back, and are with their authors."""
    working = "SELECT 1 FROM threads t WHERE t.thread_id = landings.thread_id AND finished_at IS NULL"
    where = f"status = 'returned' AND run_id = ? AND EXISTS ({working} AND stage <> 'in_review') ORDER BY landing_id"
    return tx.all(Landing, where, run_id)


def task_for_the_base(tx: Transaction, run_id: str) -> Task | None:
    """The task that is still to resolve the base's new commits."""
    added = "SELECT task FROM landings WHERE status = 'returned' AND run_id = ? AND kind = 'base'"
    return tx.first(Task, f"id IN ({added}) AND status NOT IN ('done', 'skipped', 'cancelled')", run_id)


def on_the_tip(tx: Transaction, of: Sequence[Task]) -> list[Landing]:
    """The commits that these tasks have on the tip, newest first."""
    sql = "SELECT * FROM landings WHERE kind = 'result' AND status || '' = 'landed' AND task IN ({})"
    found = [Landing.read(row) for row in tx.rows_for(sql, [task.id for task in of]) if row["landed_as"]]
    return sorted(found, key=lambda landing: -(landing.ordinal or 0))


def since(tx: Transaction, thread: Thread, limit: int) -> list[Landing]:
    """What has landed that its worktree did not have, newest first."""
    where = "run_id = ? AND ordinal > ? AND landed_as IS NOT NULL ORDER BY ordinal DESC LIMIT ?"
    return tx.all(Landing, where, thread.run_id, thread.landed_before, limit)


def move(tx: Transaction, moved: Sequence[Landing], status: LandingStatus) -> None:
    for landing in moved:
        if landing.status != status:
            landing.status = status
    tx.save_all(moved)


def withdraw(tx: Transaction, thread: Thread) -> None:
    """Take a thread's result out of the queue, unless it is too late for that."""
    if (landing := of_thread(tx, thread)) and landing.status == "decided":
        message = f"task {thread.task_id} has passed its checks and is being landed, which cannot be stopped"
        raise OrchError("wrong_state", message, f"orch merge --run {thread.run_id}")
    move(tx, [landing] if landing and landing.status in OPEN else [], "withdrawn")


def try_again(tx: Transaction, run: Run) -> None:
    """Put back in the queue what a failing tip has held up."""
    if held := with_status(tx, run.run_id, "held"):
        move(tx, held, "waiting")
        expect_a_lander(tx, run)


def expect_a_lander(tx: Transaction, run: Run) -> None:
    """One is about to come, so the leader need not be called yet."""
    if not run.lander:
        run.lander_until = tx.now + _TIME_TO_COME
        tx.save(run)


def is_attended(tx: Transaction, run: Run) -> bool:
    return (run.lander_until or 0) > tx.now


def stalled(tx: Transaction, run: Run) -> list[Landing]:
    """Those that will not land by themselves."""
    return with_status(tx, run.run_id, *(("held",) if is_attended(tx, run) else OPEN))
