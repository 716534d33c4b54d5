"""Tasks, their specs and the dependencies between them."""

from orch_inbox import jsontext
from orch_inbox.core.records import ANYONE, Question, Task
from orch_inbox.core.specs import TaskSpec
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.text import clip, first_line
from orch_inbox.typing_lite import Any, Data, Sequence


def find(tx: Txn, run_id: str, task_id: str) -> Task | None:
    return tx.first(Task, "run_id = ? AND task_id = ?", run_id, task_id)


def require(tx: Txn, run_id: str, task_id: str) -> Task:
    if task := find(tx, run_id, task_id):
        return task
    raise OrchError("not_found", f"run {run_id} has no task {task_id}", f"orch status --run {run_id}")


def spec(tx: Txn, task: int, *, as_added: bool = False) -> TaskSpec:
    column = "COALESCE(as_added, spec)" if as_added else "spec"
    found: TaskSpec = jsontext.loads(tx.value(f"SELECT {column} FROM task_specs WHERE task = ?", task))
    return found


def columns(task_id: str, wanted: TaskSpec) -> Data:
    """The part of a spec that the rules read at every step."""
    return {
        "title": clip(wanted.get("title", "")) or first_line(wanted.get("body", "")) or task_id,
        "assigned_to": wanted.get("to", ANYONE),
        "execution_mode": wanted.get("execution_mode", "analysis"),
        "priority": wanted.get("priority", 0),
        "auto_dispatch": int(wanted.get("dispatch", False)),
        "time_limit": wanted.get("time_limit"),
        "on_failure": wanted.get("on_failure", "stop"),
        "clarify_due": int("clarify" in wanted),
        **allowances(wanted),
    }


def allowances(wanted: TaskSpec) -> Data:
    """What a task uses up as it runs, and has again when it starts over."""
    return {
        "retries_left": wanted.get("max_attempts", 1) - 1,
        "recovery_left": int("recovery" in wanted or "recovery_command" in wanted),
        "gate_due": int("gate" in wanted),
        "deaths": 0,
    }


def create(tx: Txn, run_id: str, specs: dict[str, TaskSpec], needed: dict[str, int], met: set[str]) -> list[Task]:
    """Add tasks as `waiting`. They may depend on each other, and on the existing tasks in `needed`."""
    first = (tx.value("SELECT MAX(id) FROM tasks") or 0) + 1
    ids = needed | {task_id: first + i for i, task_id in enumerate(specs)}
    rows = [
        {
            "id": ids[task_id],
            "run_id": run_id,
            "task_id": task_id,
            "status": "waiting",
            "version": 0,
            "reconciled": "",
            "changed_at": tx.now,
            "unmet": sum(name not in met for name in wanted.get("after", ())),
            "fresh_due": 0,
            "attempt_no": 0,
            "thread_id": None,
            "claimed_by": None,
            "summary": None,
            "concerns": "[]",
            **columns(task_id, wanted),
        }
        for task_id, wanted in specs.items()
    ]
    tx.insert("tasks", rows)
    tx.insert("task_specs", [{"task": ids[name], "spec": jsontext.dumps(wanted)} for name, wanted in specs.items()])
    _link(tx, [(ids[name], ids[other]) for name, wanted in specs.items() for other in wanted.get("after", ())])
    tx.count(run_id, "waiting", len(rows))
    created = [Task(row) for row in rows]
    for task in created:
        tx.emit("task_added", run_id, task.title, task.task_id)
    return created


def respecify(tx: Txn, task: Task, wanted: TaskSpec, needs: Sequence[int]) -> None:
    sql = "UPDATE task_specs SET as_added = COALESCE(as_added, spec), spec = ? WHERE task = ?"
    tx.execute(sql, jsontext.dumps(wanted), task.id)
    tx.execute("DELETE FROM dependencies WHERE task = ?", task.id)
    _link(tx, [(task.id, other) for other in needs])


def _link(tx: Txn, pairs: list[tuple[int, int]]) -> None:
    if pairs:
        tx.store.change("INSERT INTO dependencies (task, needs) VALUES (?, ?)", pairs)


def move(tx: Txn, task: Task, status: str, event: str | None, said: str | None = None, **changes: Any) -> None:
    move_all(tx, [(task, changes)], status, event, said)


def move_all(
    tx: Txn, moves: Sequence[tuple[Task, Data]], status: str, event: str | None, said: str | None = None
) -> None:
    """The one way that a task's status changes, so the run's counts and the events always agree with it."""
    for task, _ in moves:
        tx.count(task.run_id, task.status, -1)
        tx.count(task.run_id, status, 1)
    tx.update_all(
        [(task, {"status": status, "version": task.version + 1, "changed_at": tx.now, **more}) for task, more in moves]
    )
    if event:
        for task, _ in moves:
            announce(tx, task, event, said)


def wait_on(tx: Txn, task: Task, question: Question, status: str) -> None:
    move(tx, task, status, None)
    ids = (task.task_id, question.thread_id, question.question_id)
    tx.emit(f"task_{status}", task.run_id, question.preview, *ids, task.version)


def announce(tx: Txn, task: Task, event: str, said: str | None) -> None:
    tx.emit(event, task.run_id, clip(said) if said else task.title, task.task_id, task.thread_id, None, task.version)


def shift_unmet(tx: Txn, needed: Sequence[Task], change: int) -> None:
    sql = "UPDATE tasks SET unmet = unmet + ? WHERE id IN (SELECT task FROM dependencies WHERE needs = ?)"
    tx.store.change(sql, [(change, task.id) for task in needed])


def dependencies(tx: Txn, task: int, limit: int) -> list[Task]:
    return tx.all(Task, "id IN (SELECT needs FROM dependencies WHERE task = ?) ORDER BY id LIMIT ?", task, limit)


def released_by(tx: Txn, task: Task) -> list[Task]:
    sql = """
        SELECT tasks.* FROM dependencies CROSS JOIN tasks
        WHERE needs = ? AND id = task AND unmet = 0 AND status = 'waiting' ORDER BY task"""
    return [Task(row) for row in tx.rows(sql, task.id)]


def downstream(tx: Txn, task: Task, *, stop_at: Sequence[str]) -> list[Task]:
    """All that depends on it, directly or not, short of the tasks whose status is in `stop_at`."""
    sql = f"""
        WITH RECURSIVE below (id) AS (
            SELECT id FROM tasks WHERE id = ?
            UNION
            SELECT d.task FROM below CROSS JOIN dependencies d CROSS JOIN tasks t
            WHERE d.needs = below.id AND t.id = d.task AND t.status NOT IN ({", ".join(map(repr, stop_at))})
        )
        SELECT tasks.* FROM below CROSS JOIN tasks WHERE tasks.id = below.id AND tasks.id <> ? ORDER BY tasks.id"""
    return [Task(row) for row in tx.rows(sql, task.id, task.id)]


def edges(tx: Txn, run_id: str, after: int = 0, upto: int = 2**62) -> dict[str, list[str]]:
    """For each task with dependencies, their names."""
    sql = """
        SELECT t.task_id, n.task_id AS needs FROM tasks t
        JOIN dependencies d ON d.task = t.id JOIN tasks n ON n.id = d.needs
        WHERE t.run_id = ? AND t.id > ? AND t.id <= ? ORDER BY t.id, d.needs"""
    found: dict[str, list[str]] = {}
    for row in tx.rows(sql, run_id, after, upto):
        found.setdefault(row["task_id"], []).append(row["needs"])
    return found
