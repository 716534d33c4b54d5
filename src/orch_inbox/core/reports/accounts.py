"""A run's report: what it used, what each task did, and what failed and why."""

from orch_inbox import jsontext
from orch_inbox.core import views
from orch_inbox.core.kinds import Reason
from orch_inbox.core.records import Run, Task, Thread
from orch_inbox.core.states import TaskStatus
from orch_inbox.core.tables import executions, files, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.core.usage import Usage, UsageView
from orch_inbox.typing_lite import NotRequired, Sequence, TypedDict, cast

_FILES, _NAMED, _CAUSES, _FAILURES_READ = 20, 20, 20, 1000


class Totals(UsageView):
    cost_is_partial: NotRequired[bool]  # some of the tokens came with no cost


class TaskReport(views.TaskView):
    usage: UsageView
    files: list[str]


class Failure(TypedDict):
    reason: Reason | None
    cause: str | None
    count: int
    tasks: list[str]


class Denial(TypedDict):
    task_id: str
    command: str


class Report(TypedDict):
    run: views.RunView
    counts: dict[TaskStatus, int]
    totals: Totals
    tasks: list[TaskReport]
    failures: list[Failure]
    denied: list[Denial]


def of_run(tx: Transaction, run: Run) -> Report:
    """But for its tasks, which come a page at a time."""
    counts = {status: n for status, n in run.task_counts().items() if n}
    return {
        "run": views.run(run),
        "counts": counts,
        "totals": _totals(tx, run),
        "tasks": [],
        "failures": _failures(tx, run),
        "denied": _denials(tx, run),
    }


def _totals(tx: Transaction, run: Run) -> Totals:
    found = cast(Totals, run.usage.view((run.ended_at or tx.now) - run.created_at))
    if run.cost is not None and executions.any_without_a_cost(tx, run.run_id):
        found["cost_is_partial"] = True
    return found


def of_tasks(tx: Transaction, listed: Sequence[Task]) -> list[TaskReport]:
    used = {task.id: Usage() for task in listed}
    worked = dict.fromkeys(used, 0)
    for execution in executions.of_tasks(tx, list(used)):
        used[execution.task] += execution.usage
        worked[execution.task] += executions.duration(tx, execution)
    return [
        {
            **views.task(task),
            "usage": used[task.id].view(worked[task.id] or _time_held(tx, task)),
            "files": files.of_task(tx, task.id, _FILES),
        }
        for task in listed
    ]


def _time_held(tx: Transaction, task: Task) -> int:
    return sum((t.finished_at or tx.now) - t.claimed_at for t in threads.of_task(tx, task.id) if t.claimed_at)


def _failures(tx: Transaction, run: Run) -> list[Failure]:
    """The tasks that are failed, or were skipped because they failed. The commonest cause comes first."""
    failed = tasks.page(tx, run.run_id, "failed", 0, _FAILURES_READ)
    failed += [task for task in tasks.page(tx, run.run_id, "skipped", 0, _FAILURES_READ) if task.gave_up]
    reasons = {t.task: t.reason for t in tx.get_all(Thread, [task.thread_id for task in failed if task.thread_id])}
    groups: dict[object, Failure] = {}
    for task in failed:
        reason = reasons.get(task.id)
        key = (reason, _gist(task.summary or "", task.task_id))
        group = groups.setdefault(key, {"reason": reason, "cause": task.summary, "count": 0, "tasks": []})
        group["count"] += 1
        group["tasks"] += [task.task_id] * (group["count"] <= _NAMED)
    return sorted(groups.values(), key=lambda group: -group["count"])[:_CAUSES]


def _gist(summary: str, task_id: str) -> tuple[str, ...]:
    """Its first line, and its last without what differs each time: the task's name, and times or counts."""
    first, *rest = summary.splitlines() or [""]
    last = [word for line in rest[-1:] for word in line.split() if word.strip(":,.") != task_id]
    return first, *(word for word in last if not any(map(str.isdigit, word)))


def _denials(tx: Transaction, run: Run) -> list[Denial]:
    """Each command once, with the first task that wanted it."""
    first: dict[str, int] = {}
    for execution in executions.with_denials(tx, run.run_id, 200):
        for command in jsontext.loads(execution.denied or "[]"):
            first.setdefault(command, execution.task)
    return [
        {"task_id": tx.get(Task, task).task_id, "command": command} for command, task in list(first.items())[:_NAMED]
    ]
