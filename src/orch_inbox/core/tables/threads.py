"""Threads: one row for each attempt at a task."""

from orch_inbox.core.kinds import Origin, Reason
from orch_inbox.core.records import Question, Run, Task, Thread
from orch_inbox.core.tables import landings, messages
from orch_inbox.core.transaction import Transaction, new_id
from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Literal, Sequence

_FIRST_PORT, _PORTS_EACH, _PORT_BLOCKS = 20_000, 10, 1200  # below the ports that systems hand out by themselves
_BLOCKS_FOR_RUNS = 100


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


def with_a_branch(tx: Transaction, run_id: str) -> list[Thread]:
    return tx.all(Thread, "task IN (SELECT id FROM tasks WHERE run_id = ?) AND branch IS NOT NULL", run_id)


def commits_built_on(tx: Transaction, run_id: str) -> set[str]:
    attempts = with_a_branch(tx, run_id)
    return {commit for thread in attempts for commit in (thread.built_on or thread.start_commit or "").split()}


def ended_among(tx: Transaction, ids: Sequence[str]) -> list[Thread]:
    sql = "SELECT * FROM threads WHERE finished_at IS NOT NULL AND thread_id IN ({})"
    return sorted(map(Thread.read, tx.rows_for(sql, ids)), key=lambda thread: thread.finished_at or 0)


def forget_logs(tx: Transaction, run_id: str) -> None:
    tx.execute("UPDATE threads SET log = NULL WHERE run_id = ? AND finished_at IS NOT NULL", run_id)


def held_by(tx: Transaction, agent: str) -> list[Thread]:
    return tx.all(Thread, "claimed_by = ? AND finished_at IS NULL ORDER BY seq", agent)


def answered_for(tx: Transaction, agent: str) -> list[Thread]:
    return tx.all(Thread, "claimed_by = ? AND finished_at IS NULL AND status = 'answered' ORDER BY seq", agent)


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
            author=task.verdict_for and tx.get(Question, task.verdict_for).asked_by,
        )
        for task in tasks
    ]
    tx.insert(created)
    return created


def save(tx: Transaction, thread: Thread) -> None:
    """Store a live thread, with the time at which it next falls due."""
    timers = (
        None if thread.blocked_at else thread.limit_at,
        thread.replace_at if thread.stale_at else thread.lease_until,
    )
    is_timed = thread.has_status("claimed", "answered") and not thread.is_handed_in
    thread.upkeep_at = min(filter(None, timers), default=None) if is_timed else None
    tx.save(thread)


def stop_the_clocks(tx: Transaction, thread: Thread) -> None:
    """While it waits for someone else, neither its lease nor its time limit runs."""
    thread.blocked_at, thread.lease_until = thread.blocked_at or tx.now, None
    save(tx, thread)


def start_the_clocks(tx: Transaction, thread: Thread) -> None:
    thread.limit_at = thread.limit_at and thread.limit_at + tx.now - (thread.blocked_at or tx.now)
    thread.blocked_at, thread.lease_until = None, tx.now + thread.lease
    save(tx, thread)


def ports_of(run: Run) -> int:
    """The first of the ten for the checks of its merged work."""
    return _FIRST_PORT - _PORTS_EACH * (1 + run.seq % _BLOCKS_FOR_RUNS)


def reserve_ports(tx: Transaction, run: Run, thread: Thread) -> None:
    """Give it ten ports that no other live attempt has.

    The search starts somewhere else for each thread and each run, so a server that is slow to exit, or one of another
    project, is seldom in the way.
    """
    if thread.port:
        return
    taken = {
        row["port"] for row in tx.rows("SELECT port FROM threads WHERE claimed_by IS NOT NULL AND finished_at IS NULL")
    }
    blocks = ((run.created_at + thread.seq + step) % _PORT_BLOCKS for step in range(_PORT_BLOCKS))
    ports = (_FIRST_PORT + _PORTS_EACH * block for block in blocks)
    thread.port = next((port for port in ports if port not in taken), _FIRST_PORT)
    tx.save(thread)


def finish(
    tx: Transaction,
    ended: Sequence[Thread],
    status: Literal["done", "failed", "cancelled"],
    reason: Reason | None,
    summary: str | None,
) -> None:
    for thread in ended:
        if thread.is_handed_in and status != "done":
            landings.withdraw(tx, thread)
            messages.add_report(tx, thread, "late_result", thread.submitted()["report"])
        thread.status, thread.reason, thread.summary, thread.finished_at = status, reason, summary, tx.now
        thread.upkeep_at = thread.lease_until = None
        if thread.stage != "checking":  # else it tells whoever saves the folder that a check was cut short
            thread.submission = None
    tx.save_all(ended)
