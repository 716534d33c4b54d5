"""Threads: one row for each attempt at a task, and the queue that the pending ones form."""

from orch_inbox.core.records import ANYONE, Task, Thread
from orch_inbox.core.txn import Txn, new_id
from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Any, Sequence

RECOVERY_RUNNER = "(recovery)"
"""Holds the attempts that are a `recovery_command`. It is not a valid name, so no agent can claim one."""


def require(tx: Txn, thread_id: str) -> Thread:
    if thread := tx.find(Thread, thread_id):
        return thread
    raise OrchError("not_found", f"there is no thread {thread_id}", "`inbox fetch` lists an agent's threads.")


def live(tx: Txn, task: Task) -> Thread | None:
    return next(iter(live_of(tx, [task])), None)


def live_of(tx: Txn, tasks: Sequence[Task]) -> list[Thread]:
    latest = tx.get_all(Thread, [task.thread_id for task in tasks if task.thread_id])
    return [thread for thread in latest if thread.live]


def of_task(tx: Txn, task: int) -> list[Thread]:
    return tx.all(Thread, "task = ? ORDER BY attempt_no", task)


def upstream_results(tx: Txn, task: int) -> list[Thread]:
    """The done `code` attempts of all that the task depends on, directly or not."""
    sql = """
        WITH RECURSIVE above (id) AS (
            SELECT needs FROM dependencies WHERE task = ?
            UNION SELECT needs FROM above CROSS JOIN dependencies WHERE task = above.id
        )
        SELECT threads.* FROM above CROSS JOIN tasks CROSS JOIN threads
        WHERE tasks.id = above.id AND tasks.status = 'done' AND threads.thread_id = tasks.thread_id
            AND threads.result_commit IS NOT NULL ORDER BY tasks.id"""
    return [Thread(row) for row in tx.rows(sql, task)]


def of_run(tx: Txn, run_id: str, where: str) -> list[Thread]:
    return tx.all(
        Thread, f"task IN (SELECT id FROM tasks WHERE run_id = ?) AND {where} ORDER BY task, attempt_no", run_id
    )


def next_recovery_command(tx: Txn, run_id: str | None) -> Thread | None:
    where = "status = 'pending' AND assigned_to = ? AND ? IN ('', run_id) ORDER BY priority DESC, seq"
    return tx.first(Thread, where, RECOVERY_RUNNER, run_id or "")


def held_by(tx: Txn, agent: str) -> list[Thread]:
    return tx.all(Thread, "claimed_by = ? AND finished_at IS NULL ORDER BY seq", agent)


def create(tx: Txn, tasks: Sequence[Task], origin: str, to: str | None, *, recovery: bool) -> list[Thread]:
    rows = [
        {
            "thread_id": new_id("thr"),
            "task": task.id,
            "run_id": task.run_id,
            "task_id": task.task_id,
            "attempt_no": task.attempt_no + 1,
            "origin": origin,
            "recovery": int(recovery),
            "status": "pending",
            "title": task.title,
            "assigned_to": task.assigned_to if to is None else to,
            "execution_mode": task.execution_mode,
            "priority": task.priority,
            "fresh": task.fresh_due,
            "created_at": tx.now,
        }
        for task in tasks
    ]
    tx.insert("threads", rows)
    return [Thread(row) for row in rows]


def change(tx: Txn, thread: Thread, **changes: Any) -> None:
    """Update a live thread, and with it the time at which it next falls due."""
    after = vars(thread) | changes
    timers = (after["limit_at"], after["replace_at"] if after["stale_at"] else after["lease_until"])
    running = after["status"] in ("claimed", "answered")
    tx.update(thread, **changes, due_at=min(filter(None, timers), default=None) if running else None)


def finish(tx: Txn, threads: Sequence[Thread], status: str, reason: str | None, summary: str | None) -> None:
    ending = {"status": status, "reason": reason, "summary": summary, "finished_at": tx.now}
    tx.update_all([(thread, ending | {"due_at": None, "lease_until": None, "handed_in": None}) for thread in threads])


class Queue:
    """The pending threads that one agent may claim: higher priority first, then older."""

    def __init__(self, agent: str, roles: Sequence[str], run_id: str | None) -> None:
        self.agent = agent
        self._any_role = "*" in roles
        self._names = list(dict.fromkeys((ANYONE, agent, *roles)))
        self.run_id = run_id

    def admits(self, thread: Thread) -> bool:
        return thread.assigned_to in self._names or (self._any_role and thread.assigned_to != RECOVERY_RUNNER)

    def head(self, tx: Txn, count: int) -> list[Thread]:
        order = "ORDER BY priority DESC, seq LIMIT ?"
        found = [t for where, params in self._lanes() for t in tx.all(Thread, f"{where} {order}", *params, count)]
        return sorted(found, key=lambda thread: (-thread.priority, thread.seq))[:count]

    def length(self, tx: Txn) -> int:
        return sum(tx.value(f"SELECT COUNT(*) FROM threads WHERE {where}", *params) for where, params in self._lanes())

    def _lanes(self) -> list[tuple[str, tuple[str, str]]]:
        """One query a name, each already in the order of an index."""
        where = f"status = 'pending' AND assigned_to {'<>' if self._any_role else '='} ? AND ? IN ('', run_id)"
        return [(where, (name, self.run_id or "")) for name in ([RECOVERY_RUNNER] if self._any_role else self._names)]
