"""Adding tasks to a run, and changing them."""

from orch_inbox.core import graphs, specs, states
from orch_inbox.core.records import Run, Task
from orch_inbox.core.rules import progress
from orch_inbox.core.specs import TaskSpec
from orch_inbox.core.tables import audit, questions, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError, invalid, require_confirmation
from orch_inbox.typing_lite import Mapping, Sequence, cast


def add(tx: Transaction, run: Run, task_id: str, given: TaskSpec) -> Task:
    spec = specs.normal(specs.with_default_mode(given, lands=bool(run.tip)))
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
    depth = 1 + max((task.depth for task in needed), default=0)
    [task] = tasks.create(tx, run.run_id, {task_id: spec}, {task_id: depth}, needed)
    progress.advance(tx, [task])
    return task


def add_our_own(
    tx: Transaction, run_id: str, task_id: str, spec: TaskSpec, starts_from: str | None, verdict_for: str | None = None
) -> Task:
    """Add a task that nobody planned. The run can do without it, so its failure does not fail the run."""
    [task] = tasks.create(
        tx, run_id, {task_id: specs.normal(spec | {"dispatch": True, "on_failure": "skip"})}, {task_id: 1}
    )
    task.starts_from, task.verdict_for = starts_from, verdict_for
    progress.advance(tx, [task])
    return task


def add_all(tx: Transaction, run: Run, planned: Mapping[str, TaskSpec]) -> None:
    """Put the tasks of a checked plan into a new run."""
    depths = graphs.depths({task_id: spec.get("after", ()) for task_id, spec in planned.items()})
    progress.advance(tx, tasks.create(tx, run.run_id, planned, depths))


def edit(tx: Transaction, run: Run, task: Task, changes: TaskSpec, clear: Sequence[str], *, confirmed: bool) -> None:
    before = tasks.spec(tx, task.id)
    after = cast(TaskSpec, {key: value for key, value in before.items() if key not in clear}) | changes
    after = specs.normal(specs.with_default_mode(after, lands=bool(run.tip) and "execution_mode" in clear))
    wanted, named = tasks.as_new(tx, task, after), {*changes, *clear}
    # `dispatch` and `retry` may have given the task another assignee or mode, which stay unless they are named.
    to = wanted.assigned_to if "to" in named else task.assigned_to
    mode = wanted.execution_mode if "execution_mode" in named else task.execution_mode
    if (after, to, mode) == (before, task.assigned_to, task.execution_mode):
        return
    if task.status == "cancelled" or threads.live(tx, task):
        message = f"task {task.task_id} is {task.status}; only a task with no live attempt can be edited"
        raise OrchError("wrong_state", message, f"orch send --run {run.run_id} --task {task.task_id} --body TEXT")
    _refuse_faults(after)
    if before.get("gate") and not after.get("gate"):
        require_confirmation(confirmed, f"removing the gate of task {task.task_id}")
        audit.record(tx, "gate_removed", task, before["gate"])
    needed = _dependencies(tx, run, after)
    tasks.respecify(tx, task, after, needed)
    if after.get("after") != before.get("after"):
        _measure_depths(tx, task)

    task.assigned_to, task.execution_mode = to, mode
    task.auto_dispatch = wanted.auto_dispatch if "dispatch" in named else task.auto_dispatch
    task.unmet = sum(not other.has_status(*states.RELEASING) for other in needed)
    _take_on(task, wanted, before, after)
    held_back = task.unmet or task.gate_due or task.clarify_due or task.auto_dispatch
    if task.has_status("blocked", "parked") or (task.status == "ready" and held_back):
        questions.withdraw_for(tx, [task])
        tasks.move(tx, task, "waiting", None)
    tx.save(task)
    if task.status == "waiting":
        progress.advance(tx, [task])


def _take_on(task: Task, wanted: Task, before: TaskSpec, after: TaskSpec) -> None:
    """Give the task its new settings. What it has used up stays used, unless the edit is about that."""
    task.title, task.priority, task.time_limit = wanted.title, wanted.priority, wanted.time_limit
    task.on_failure, task.phase, task.team = wanted.on_failure, wanted.phase, wanted.team
    task.gate_due = wanted.gate_due  # a person approved the task as it was
    task.retries_left = max(0, task.retries_left + after.get("max_attempts", 1) - before.get("max_attempts", 1))
    if any(before.get(key) != after.get(key) for key in ("recovery", "recovery_command")):
        task.recovery_left = wanted.recovery_left
    if before.get("clarify") != after.get("clarify"):
        task.clarify_due = wanted.clarify_due


def _measure_depths(tx: Transaction, edited: Task) -> None:
    edges = tasks.edges(tx, edited.run_id)
    graph: graphs.Graph = {edited.task_id: [], **{name: [] for after in edges.values() for name in after}, **edges}
    if cycle := graphs.find_cycle(graph):
        raise graphs.cycle_error(cycle)
    tasks.set_depths(tx, edited.run_id, graphs.depths(graph))


def _refuse_faults(spec: TaskSpec) -> None:
    if fault := specs.contradiction(spec):
        raise invalid(fault)


def _dependencies(tx: Transaction, run: Run, spec: TaskSpec) -> list[Task]:
    needed = [tasks.require(tx, run.run_id, name) for name in spec.get("after", ())]
    for task in needed:
        if task.status == "cancelled":
            raise OrchError("wrong_state", f"task {task.task_id} was cancelled, so nothing can come after it")
        if task.verdict_for or task.starts_from:
            raise invalid(f"nothing can come after task {task.task_id}, which the run added and may call off")
    return needed
