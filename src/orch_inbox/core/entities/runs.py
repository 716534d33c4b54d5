"""Runs. A run's status follows from how many of its tasks are in each state."""

from orch_inbox import jsontext
from orch_inbox.core import states
from orch_inbox.core.records import Run
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.store import location
from orch_inbox.text import clip


def require(tx: Txn, run_id: str) -> Run:
    if run := tx.find(Run, run_id):
        return run
    raise OrchError("not_found", f"there is no run {run_id}", "orch run list")


def newest(tx: Txn) -> Run | None:
    return tx.first(Run, "seq = (SELECT MAX(seq) FROM runs)")


def named_or_newest(tx: Txn, run_id: str | None) -> Run:
    if run_id:
        return require(tx, run_id)
    if run := newest(tx):
        return run
    raise OrchError("not_found", "there is no run yet", "orch run create --goal GOAL")


def spec(tx: Txn, run_id: str) -> RunSpec:
    found: RunSpec = jsontext.loads(tx.value("SELECT spec FROM run_specs WHERE run_id = ?", run_id))
    return found


def already_created(tx: Txn, run_id: str, wanted: RunSpec) -> Run | None:
    run = tx.first(Run, "run_id = ?", run_id)
    if run and (stored := spec(tx, run_id)) != wanted:
        differing = ", ".join(key for key in stored | wanted if stored.get(key) != wanted.get(key))
        raise OrchError(
            "already_exists", f"run {run_id} exists with another {differing}", f"orch status --run {run_id}"
        )
    return run


def create(tx: Txn, run_id: str, wanted: RunSpec, workspace: str, base_commit: str | None) -> Run:
    run = tx.create(
        Run,
        run_id=run_id,
        status="active",
        version=0,
        goal=clip(wanted.get("goal", "")),
        workspace=workspace,
        subfolder=workspace.removeprefix(location.checkout_root(workspace) or workspace),
        base_commit=base_commit,
        has_code=0,
        counts="{}",
        event_count=0,
        created_at=tx.now,
    )
    tx.insert("run_specs", [{"run_id": run_id, "spec": jsontext.dumps(wanted)}])
    tx.emit("run_created", run_id, run.goal)
    return run


def move(tx: Txn, run: Run, status: str, summary: str | None = None) -> None:
    tx.update(run, status=status, version=run.version + 1, ended_at=None if status == "active" else tx.now)
    if status != "active":
        tx.emit(f"run_{status}", run.run_id, summary, version=run.version)


def settle(tx: Txn) -> list[Run]:
    """Apply the transaction's changes of count, and the change of status that follows. Returns the runs."""
    changed = []
    while tx.count_changes:
        run_id, changes = tx.count_changes.popitem()
        changed.append(run := tx.get(Run, run_id))
        counts = {status: n + changes.get(status, 0) for status, n in run.task_counts().items()}
        counts = {status: n for status, n in counts.items() if n}
        tx.update(run, counts=jsontext.dumps(counts))
        if run.status not in ("cancelled", status := _status(counts)):
            move(tx, run, status, ", ".join(f"{n} {name}" for name, n in counts.items()))
    return changed


def _status(counts: dict[str, int]) -> str:
    if not counts or any(status in counts for status in states.MOVING):
        return "active"
    if "failed" in counts or "waiting" in counts:
        return "failed"
    return "cancelled" if list(counts) == ["cancelled"] else "done"


def delete(tx: Txn, run: Run) -> None:
    of_its_tasks = "task IN (SELECT id FROM tasks WHERE run_id = ?)"
    for table in ("messages", "threads", "dependencies", "task_specs"):
        tx.execute(f"DELETE FROM {table} WHERE {of_its_tasks}", run.run_id)
    for table in ("questions", "events", "marks", "tasks", "run_specs", "runs"):
        tx.execute(f"DELETE FROM {table} WHERE run_id = ?", run.run_id)
