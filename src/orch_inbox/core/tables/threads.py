"""Threads: one row for each attempt at a task."""

from orch_inbox.core.kinds import Origin, Reason
from orch_inbox.core.records import Task, Thread
from orch_inbox.core.transaction import Transaction, new_id
from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Literal, Sequence


def require(tx: Transaction, thread_id: str) -> Thread:
    if thread := tx.find(Thread, thread_id):
        return thread
    raise OrchError("not_found", f"there is no thread {thread_id}", "`inbox fetch` lists an agent's threads.")


def latest(tx: Transaction, thread: Thread) -> Thread:
    """Read it again, in a later transaction."""
    return tx.get(Thread, thread.thread_id)


def live(tx: Transaction, task: Task) -> Thread | None:
    return next(iter(live_of(tx, [task])), None)


def live_of(tx: Transaction, tasks: Sequence[Task]) -> list[Thread]:
    newest = tx.get_all(Thread, [task.thread_id for task in tasks if task.thread_id])
    return [thread for thread in newest if thread.live]


def of_task(tx: Transaction, task: int) -> list[Thread]:
    return tx.all(Thread, "task = ? ORDER BY attempt_no", task)


def upstream_results(tx: Transaction, task: int) -> list[Thread]:
    """The done `code` attempts of all that the task depends on, directly or not."""
    sql = """
        WITH RECURSIVE above (id) AS (
            SELECT needs FROM dependencies WHERE task = ?
            UNION SELECT needs FROM above CROSS JOIN dependencies WHERE task = above.id
        )
        SELECT threads.* FROM above CROSS JOIN tasks CROSS JOIN threads
        WHERE tasks.id = above.id AND tasks.status = 'done' AND threads.thread_id = tasks.thread_id
            AND threads.result_commit IS NOT NULL ORDER BY tasks.id"""
    return tx.select(Thread, sql, task)


def done_in_worktrees(tx: Transaction, run_id: str) -> list[Thread]:
    """The attempts by which the run's tasks are done, where they had a worktree."""
    sql = """
        SELECT threads.* FROM tasks CROSS JOIN threads WHERE tasks.run_id = ? AND tasks.status = 'done'
            AND threads.thread_id = tasks.thread_id AND folder IS NOT NULL ORDER BY tasks.id"""
    return tx.select(Thread, sql, run_id)


def finished_in_worktrees(tx: Transaction, run_id: str) -> list[Thread]:
    return tx.all(Thread, "run_id = ? AND finished_at IS NOT NULL AND folder IS NOT NULL ORDER BY task, seq", run_id)


def held_by(tx: Transaction, agent: str) -> list[Thread]:
    return tx.all(Thread, "claimed_by = ? AND finished_at IS NULL ORDER BY seq", agent)


def due(tx: Transaction) -> list[Thread]:
    return tx.all(Thread, "upkeep_at <= ? ORDER BY upkeep_at", tx.now)


def create(tx: Transaction, tasks: Sequence[Task], origin: Origin, to: str | None, *, recovery: bool) -> list[Thread]:
    created = [
        Thread(
            thread_id=new_id("thr"),
            task=task.id,
            run_id=task.run_id,
            task_id=task.task_id,
            attempt_no=task.attempt_no + 1,
            origin=origin,
            recovery=int(recovery),
            status="pending",
            title=task.title,
            assigned_to=task.assigned_to if to is None else to,
            execution_mode=task.execution_mode,
            priority=task.priority,
            fresh=task.fresh_due,
            created_at=tx.now,
        )
        for task in tasks
    ]
    tx.insert(created)
    return created


def save(tx: Transaction, thread: Thread) -> None:
    """Store a live thread, with the time at which it next falls due."""
    timers = (thread.limit_at, thread.replace_at if thread.stale_at else thread.lease_until)
    thread.upkeep_at = min(filter(None, timers), default=None) if thread.has_status("claimed", "answered") else None
    tx.save(thread)


def finish(
    tx: Transaction,
    ended: Sequence[Thread],
    status: Literal["done", "failed", "cancelled"],
    reason: Reason | None,
    summary: str | None,
) -> None:
    for thread in ended:
        thread.status, thread.reason, thread.summary, thread.finished_at = status, reason, summary, tx.now
        thread.upkeep_at = thread.lease_until = thread.report = None
    tx.save_all(ended)
