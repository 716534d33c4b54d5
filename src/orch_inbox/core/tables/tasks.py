"""Tasks, their specs and the dependencies between them."""

from orch_inbox import jsontext
from orch_inbox.core import states
from orch_inbox.core.kinds import EventType
from orch_inbox.core.records import ANYONE, Question, Task
from orch_inbox.core.specs import TaskSpec
from orch_inbox.core.states import TaskStatus
from orch_inbox.core.transaction import ALL, Transaction
from orch_inbox.errors import OrchError
from orch_inbox.text import clip, first_line
from orch_inbox.typing_lite import Literal, Mapping, Sequence, cast

_UNRECONCILED = "run_id = ? AND status <> reconciled"


def find(tx: Transaction, run_id: str, task_id: str) -> Task | None:
    return tx.first(Task, "run_id = ? AND task_id = ?", run_id, task_id)


def require(tx: Transaction, run_id: str, task_id: str) -> Task:
    if task := find(tx, run_id, task_id):
        return task
    raise OrchError("not_found", f"run {run_id} has no task {task_id}", f"orch status --run {run_id}")


def spec(tx: Transaction, task: int, *, as_added: bool = False) -> TaskSpec:
    column = "COALESCE(as_added, spec)" if as_added else "spec"
    return cast(TaskSpec, jsontext.loads(tx.value(f"SELECT {column} FROM task_specs WHERE task = ?", task)))


def page(tx: Transaction, run_id: str, status: TaskStatus | None, after: int = 0, limit: int = ALL) -> list[Task]:
    only = f"AND status = '{status}'" if status else ""
    return tx.all(Task, f"run_id = ? {only} AND id > ? ORDER BY id LIMIT ?", run_id, after, limit)


def last_added(tx: Transaction, run_id: str, status: TaskStatus, limit: int) -> list[Task]:
    return tx.all(Task, "run_id = ? AND status = ? ORDER BY id DESC LIMIT ?", run_id, status, limit)


def unfinished(tx: Transaction, run_id: str) -> list[Task]:
    return tx.all(Task, f"run_id = ? AND status NOT IN {states.FINISHED} ORDER BY id", run_id)


def unfinished_code(tx: Transaction, run_id: str, limit: int) -> list[Task]:
    """Those that may yet land without the leader's help."""
    where = f"run_id = ? AND status IN {(*states.MOVING, 'waiting')} AND execution_mode = 'code' LIMIT ?"
    return tx.all(Task, where, run_id, limit)


def reviewer_for(tx: Transaction, question: Question) -> Task | None:
    """The task that is still to answer it."""
    return tx.first(Task, f"verdict_for = ? AND status NOT IN {states.FINISHED}", question.question_id)


def free_name(tx: Transaction, run_id: str, stem: str, first: int = 1) -> str:
    while find(tx, run_id, name := f"{stem}-{first}"):
        first += 1
    return name


def with_a_phase(tx: Transaction, run_id: str) -> list[Task]:
    return sorted(tx.all(Task, "run_id = ? AND phase IS NOT NULL", run_id), key=lambda task: task.id)


def of_team(tx: Transaction, run_id: str, team: str) -> list[Task]:
    return tx.all(Task, "run_id = ? AND team = ?", run_id, team)


def whole_team_gave_up(tx: Transaction, run_id: str, team: str) -> bool:
    return not tx.first(Task, "run_id = ? AND team = ? AND gave_up = 0", run_id, team)


def unreconciled(tx: Transaction, run_id: str, after: int, limit: int) -> tuple[list[Task], int]:
    """Some of those whose status has changed since `reconcile` showed them, and how many there are."""
    found = tx.all(Task, f"{_UNRECONCILED} AND id > ? ORDER BY id LIMIT ?", run_id, after, limit)
    return found, tx.value(f"SELECT COUNT(*) FROM tasks WHERE {_UNRECONCILED}", run_id)


def mark_reconciled(tx: Transaction, shown: Sequence[Task]) -> None:
    tx.store.change("UPDATE tasks SET reconciled = ? WHERE id = ?", [(task.status, task.id) for task in shown])


def from_spec(tx: Transaction, id: int, run_id: str, task_id: str, wanted: TaskSpec, unmet: int, depth: int) -> Task:
    """A task that has not started. Its row holds the part of its spec that the rules read at every step."""
    return Task(
        id=id,
        run_id=run_id,
        task_id=task_id,
        status="waiting",
        changed_at=tx.now,
        unmet=unmet,
        depth=depth,
        title=clip(wanted.get("title", "")) or first_line(wanted.get("body", "")) or task_id,
        assigned_to=wanted.get("to", ANYONE),
        execution_mode=wanted.get("execution_mode", "analysis"),
        priority=wanted.get("priority", 0),
        auto_dispatch=int(wanted.get("dispatch", False)),
        time_limit=wanted.get("time_limit"),
        on_failure=wanted.get("on_failure", "stop"),
        phase=wanted.get("phase"),
        team=wanted.get("team"),
        retries_left=wanted.get("max_attempts", 1) - 1,
        recovery_left=int(bool(wanted.get("recovery") or wanted.get("recovery_command"))),
        clarify_due=int(bool(wanted.get("clarify"))),
        gate_due=int(bool(wanted.get("gate"))),
    )


def as_new(tx: Transaction, task: Task, wanted: TaskSpec) -> Task:
    """What the task would be if it had just been added with this spec. It is not stored."""
    return from_spec(tx, task.id, task.run_id, task.task_id, wanted, task.unmet, task.depth)


def create(
    tx: Transaction, run_id: str, specs: Mapping[str, TaskSpec], depths: Mapping[str, int], needed: Sequence[Task] = ()
) -> list[Task]:
    """Add tasks as `waiting`. They may depend on each other, and on the existing tasks in `needed`."""
    first = (tx.value("SELECT MAX(id) FROM tasks") or 0) + 1
    ids = {task.task_id: task.id for task in needed} | {name: first + i for i, name in enumerate(specs)}
    met = {task.task_id for task in needed if task.has_status(*states.RELEASING)}
    created = [
        from_spec(tx, ids[name], run_id, name, wanted, len(set(wanted.get("after", ())) - met), depths[name])
        for name, wanted in specs.items()
    ]
    tx.insert(created)
    stored = [(ids[name], jsontext.dumps(wanted)) for name, wanted in specs.items()]
    tx.store.change("INSERT INTO task_specs (task, spec) VALUES (?, ?)", stored)
    _link(tx, [(ids[name], ids[other]) for name, wanted in specs.items() for other in wanted.get("after", ())])
    tx.count(run_id, "waiting", len(created))
    for task in created:
        tx.emit("task_added", run_id, task.title, task.task_id)
    return created


def respecify(tx: Transaction, task: Task, wanted: TaskSpec, needs: Sequence[Task]) -> None:
    sql = "UPDATE task_specs SET as_added = COALESCE(as_added, spec), spec = ? WHERE task = ?"
    tx.execute(sql, jsontext.dumps(wanted), task.id)
    tx.execute("DELETE FROM dependencies WHERE task = ?", task.id)
    _link(tx, [(task.id, other.id) for other in needs])


def _link(tx: Transaction, pairs: list[tuple[int, int]]) -> None:
    if pairs:
        tx.store.change("INSERT INTO dependencies (task, needs) VALUES (?, ?)", pairs)


def set_depths(tx: Transaction, run_id: str, depths: Mapping[str, int]) -> None:
    sql = "UPDATE tasks SET depth = ? WHERE run_id = ? AND task_id = ? AND depth <> ?"
    tx.store.change(sql, [(depth, run_id, task_id, depth) for task_id, depth in depths.items()])


def move(tx: Transaction, task: Task, status: TaskStatus, event: EventType | None, said: str | None = None) -> None:
    move_all(tx, [task], status, event, said)


def move_all(
    tx: Transaction, moved: Sequence[Task], status: TaskStatus, event: EventType | None, said: str | None = None
) -> None:
    """Change their status and save them. Nothing else does, so the run's counts and the events always agree."""
    for task in moved:
        tx.count(task.run_id, task.status, -1)
        tx.count(task.run_id, status, 1)
        if task.gave_up and status != "skipped":
            task.gave_up = 0
        task.status, task.version, task.changed_at = status, task.version + 1, tx.now
    tx.save_all(moved)
    if event:
        for task in moved:
            announce(tx, task, event, said)


def wait_on(tx: Transaction, task: Task, question: Question, status: Literal["blocked", "parked"]) -> None:
    move(tx, task, status, None)
    ids = (task.task_id, question.thread_id, question.question_id)
    tx.emit("task_blocked" if status == "blocked" else "task_parked", task.run_id, question.preview, *ids, task.version)


def announce(tx: Transaction, task: Task, event: EventType, said: str | None) -> None:
    tx.emit(event, task.run_id, clip(said) if said else task.title, task.task_id, task.thread_id, None, task.version)


def add_concern(tx: Transaction, task: Task, concern: str) -> None:
    """To a task that is already done, so the leader is told."""
    task.concerns = jsontext.dumps([*task.concern_list(), clip(concern)])
    tx.save(task)
    tx.emit("message:leader", task.run_id, clip(concern), task.task_id, task.thread_id)


def shift_unmet(tx: Transaction, needed: Sequence[Task], change: int) -> None:
    sql = "UPDATE tasks SET unmet = unmet + ? WHERE id IN (SELECT task FROM dependencies WHERE needs = ?)"
    tx.store.change(sql, [(change, task.id) for task in needed])


def dependencies(tx: Transaction, task: int, limit: int) -> list[Task]:
    return tx.all(Task, "id IN (SELECT needs FROM dependencies WHERE task = ?) ORDER BY id LIMIT ?", task, limit)


def released_by(tx: Transaction, task: Task) -> list[Task]:
    sql = """
        SELECT tasks.* FROM dependencies CROSS JOIN tasks
        WHERE needs = ? AND id = task AND unmet = 0 AND status = 'waiting' ORDER BY task"""
    return tx.select(Task, sql, task.id)


def downstream(tx: Transaction, task: Task, *, stop_at: Sequence[TaskStatus]) -> list[Task]:
    """All that depends on it, directly or not, short of the tasks whose status is in `stop_at`."""
    sql = f"""
        WITH RECURSIVE below (id) AS (
            SELECT id FROM tasks WHERE id = ?
            UNION
            SELECT d.task FROM below CROSS JOIN dependencies d CROSS JOIN tasks t
            WHERE d.needs = below.id AND t.id = d.task AND t.status NOT IN ({", ".join(map(repr, stop_at)) or "''"})
        )
        SELECT tasks.* FROM below CROSS JOIN tasks WHERE tasks.id = below.id AND tasks.id <> ? ORDER BY tasks.id"""
    return tx.select(Task, sql, task.id, task.id)


def after_a_cancelled_task(tx: Transaction, among: Sequence[Task]) -> list[int]:
    sql = """
        SELECT DISTINCT d.task FROM dependencies d JOIN tasks n ON n.id = d.needs
        WHERE n.status = 'cancelled' AND d.task IN ({})"""
    return [row["task"] for row in tx.rows_for(sql, [task.id for task in among])]


def edges(tx: Transaction, run_id: str, after: int = 0, upto: int = ALL) -> dict[str, list[str]]:
    """For each task with dependencies, their names."""
    sql = """
        SELECT t.task_id, n.task_id AS needs FROM tasks t
        JOIN dependencies d ON d.task = t.id JOIN tasks n ON n.id = d.needs
        WHERE t.run_id = ? AND t.id > ? AND t.id <= ? ORDER BY t.id, d.needs"""
    found: dict[str, list[str]] = {}
    for row in tx.rows(sql, run_id, after, upto):
        found.setdefault(row["task_id"], []).append(row["needs"])
    return found
