"""What each live attempt is doing now, for how long, and what it has cost."""

from orch_inbox.core.records import Execution, Task, Thread
from orch_inbox.core.states import TaskStatus
from orch_inbox.core.tables import executions, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.core.usage import Usage, UsageView
from orch_inbox.typing_lite import Sequence, TypedDict

_MOST = 64


class LiveAttempt(TypedDict):
    run_id: str
    task_id: str
    agent: str
    status: TaskStatus
    activity: str | None
    activity_seconds: int | None
    usage: UsageView


def of_run(tx: Transaction, run_id: str, counts: dict[TaskStatus, int]) -> list[LiveAttempt]:
    running = tasks.page(tx, run_id, "running", 0, _MOST) if counts["running"] else []
    return of_threads(tx, [thread for thread in threads.live_of(tx, running) if not thread.is_handed_in])


def of_threads(tx: Transaction, held: Sequence[Thread]) -> list[LiveAttempt]:
    task_of = {task.id: task for task in tx.get_all(Task, [thread.task for thread in held])}
    started = executions.of_tasks(tx, [thread.task for thread in held if thread.log])
    return [
        _describe(tx, thread, task_of[thread.task], [row for row in started if row.thread_id == thread.thread_id])
        for thread in held
    ]


def _describe(tx: Transaction, thread: Thread, task: Task, started: list[Execution]) -> LiveAttempt:
    now = started[-1] if started and not started[-1].ended_at else None
    activity = now.activity if now else task.summary if not started else None
    if thread.status == "answered" and thread.keeper == "nobody":
        activity = "Waiting for a loop to go on with it"
    worked = sum(executions.duration(tx, row) for row in started) or tx.now - (thread.claimed_at or tx.now)
    return {
        "run_id": thread.run_id,
        "task_id": thread.task_id,
        "agent": thread.holder,
        "status": task.status,
        "activity": "Preparing its folder" if thread.stage == "preparing" else activity,
        "activity_seconds": (tx.now - (now.active_at or now.started_at)) // 1000 if now else None,
        "usage": sum((row.usage for row in started), Usage()).view(worked),
    }
