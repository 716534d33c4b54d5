"""Adding tasks to a run, and changing them."""

from orch_inbox.core import graphs, specs, states
from orch_inbox.core.entities import audit, questions, tasks, threads
from orch_inbox.core.lifecycle import flow
from orch_inbox.core.records import Run, Task
from orch_inbox.core.specs import TaskSpec
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError, invalid, require_confirmation
from orch_inbox.typing_lite import Sequence


def add(tx: Txn, run: Run, task_id: str, spec: TaskSpec) -> Task:
    if existing := tasks.find(tx, run.run_id, task_id):
        if spec in (tasks.spec(tx, existing.id), tasks.spec(tx, existing.id, as_added=True)):
            return existing
        hint = f"orch task show --run {run.run_id} --task {task_id}"
        raise OrchError("already_exists", f"task {task_id} exists with other values; `task edit` changes it", hint)
    if run.status == "cancelled":
        raise OrchError("wrong_state", f"run {run.run_id} was cancelled", "orch run create --goal GOAL")
    _refuse_faults(spec)
    if task_id in spec.get("after", ()):
        raise graphs.cycle_error([task_id, task_id])
    needed = _dependencies(tx, run, spec)
    met = {task.task_id for task in needed if task.status in states.RELEASING}
    [task] = tasks.create(tx, run.run_id, {task_id: spec}, {task.task_id: task.id for task in needed}, met)
    flow.advance(tx, [task])
    return task


def add_all(tx: Txn, run: Run, planned: dict[str, TaskSpec]) -> None:
    """The tasks of a checked plan, into a new run."""
    flow.advance(tx, tasks.create(tx, run.run_id, planned, {}, set()))


def edit(tx: Txn, run: Run, task: Task, changes: TaskSpec, clear: Sequence[str], *, confirmed: bool) -> None:
    before = tasks.spec(tx, task.id)
    after = specs.normal({key: value for key, value in before.items() if key not in clear} | changes)  # type: ignore[arg-type]
    # `dispatch` and `retry` may have given the task another assignee or mode, which stay unless they are named.
    columns = tasks.columns(task.task_id, after)
    for key, column in (("to", "assigned_to"), ("execution_mode", "execution_mode"), ("dispatch", "auto_dispatch")):
        if key not in changes and key not in clear:
            columns[column] = getattr(task, column)
    if after == before and all(columns[name] == getattr(task, name) for name in ("assigned_to", "execution_mode")):
        return
    if task.status == "cancelled" or threads.live(tx, task):
        message = f"task {task.task_id} is {task.status}; only a task with no live attempt can be edited"
        raise OrchError("wrong_state", message, f"orch send --run {run.run_id} --task {task.task_id} --body TEXT")
    _refuse_faults(after)
    if "gate" in before and "gate" not in after:
        require_confirmation(confirmed, f"removing the gate of task {task.task_id}")
        audit.record(tx, "gate_removed", task, before["gate"])
    needed = _dependencies(tx, run, after)
    if set(after.get("after", ())) - set(before.get("after", ())):
        graph = tasks.edges(tx, run.run_id) | {task.task_id: list(after["after"])}
        if cycle := graphs.find_cycle(graph):
            raise graphs.cycle_error(cycle)
    if before.get("clarify") == after.get("clarify"):
        columns["clarify_due"] = task.clarify_due
    columns["unmet"] = sum(other.status not in states.RELEASING for other in needed)
    tasks.respecify(tx, task, after, [other.id for other in needed])
    held_back = any(columns[name] for name in ("unmet", "gate_due", "clarify_due", "auto_dispatch"))
    if task.status in ("blocked", "parked") or (task.status == "ready" and held_back):
        questions.withdraw_for(tx, [task])
        tasks.move(tx, task, "waiting", None)
    tx.update(task, **columns)
    if task.status == "waiting":
        flow.advance(tx, [task])


def _refuse_faults(spec: TaskSpec) -> None:
    if fault := specs.contradiction(spec):
        raise invalid(fault)


def _dependencies(tx: Txn, run: Run, spec: TaskSpec) -> list[Task]:
    needed = [tasks.require(tx, run.run_id, name) for name in spec.get("after", ())]
    for task in needed:
        if task.status == "cancelled":
            raise OrchError("wrong_state", f"task {task.task_id} was cancelled, so nothing can come after it")
    return needed
