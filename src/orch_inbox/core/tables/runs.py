"""Runs. A run's status follows from how many of its tasks are in each state."""

from orch_inbox import jsontext
from orch_inbox.core import states
from orch_inbox.core.kinds import EventType
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.specs import RunSpec, TaskSpec
from orch_inbox.core.states import RunStatus, TaskStatus
from orch_inbox.core.tables import questions
from orch_inbox.core.transaction import ALL, Transaction
from orch_inbox.core.usage import from_dollars
from orch_inbox.errors import OrchError
from orch_inbox.store import location
from orch_inbox.text import clip
from orch_inbox.typing_lite import cast

_EVENTS: dict[RunStatus, EventType] = {"done": "run_done", "failed": "run_failed", "cancelled": "run_cancelled"}


def require(tx: Transaction, run_id: str) -> Run:
    if run := tx.find(Run, run_id):
        return run
    raise OrchError("not_found", f"there is no run {run_id}", "orch run list")


def newest(tx: Transaction) -> Run | None:
    return tx.first(Run, "seq = (SELECT MAX(seq) FROM runs)")


def named_or_newest(tx: Transaction, run_id: str | None) -> Run:
    if run_id:
        return require(tx, run_id)
    if run := newest(tx):
        return run
    raise OrchError("not_found", "there is no run yet", "orch run create --goal GOAL")


def newest_first(tx: Transaction, before: int = ALL, limit: int = ALL) -> list[Run]:
    return tx.all(Run, "seq < ? ORDER BY seq DESC LIMIT ?", before, limit)


def count(tx: Transaction) -> int:
    return int(tx.value("SELECT COUNT(*) FROM runs"))


def have_ended(tx: Transaction, run_id: str | None) -> bool:
    """Whether that run, or else every run, exists and is no longer active."""
    in_scope, name = "? IN ('', run_id)", run_id or ""
    return bool(tx.first(Run, in_scope, name)) and not tx.first(Run, f"status = 'active' AND {in_scope}", name)


def spec(tx: Transaction, run_id: str) -> RunSpec:
    return cast(RunSpec, jsontext.loads(tx.value("SELECT spec FROM run_specs WHERE run_id = ?", run_id)))


def checks_for(tx: Transaction, thread: Thread, own: TaskSpec) -> list[str]:
    """A code task must pass the run's checks as well as its own."""
    of_the_run = spec(tx, thread.run_id).get("checks", ()) if thread.execution_mode == "code" else ()
    return list(dict.fromkeys([*own.get("checks", ()), *of_the_run]))


def replace_spec(tx: Transaction, run: Run, wanted: RunSpec) -> None:
    run.goal, run.review = clip(wanted.get("goal", "")), wanted.get("review")
    tx.save(run)
    tx.execute("UPDATE run_specs SET spec = ? WHERE run_id = ?", jsontext.dumps(wanted), run.run_id)


def already_created(tx: Transaction, run_id: str, wanted: RunSpec) -> Run | None:
    run = tx.first(Run, "run_id = ?", run_id)
    if run and (stored := spec(tx, run_id)) != wanted:
        differing = ", ".join(key for key in stored | wanted if stored.get(key) != wanted.get(key))
        raise OrchError(
            "already_exists", f"run {run_id} exists with another {differing}", f"orch status --run {run_id}"
        )
    return run


def create(tx: Transaction, run_id: str, wanted: RunSpec, workspace: str, base_commit: str | None) -> Run:
    run = tx.create(
        Run(
            run_id=run_id,
            status="active",
            goal=clip(wanted.get("goal", "")),
            workspace=workspace,
            subfolder=workspace.removeprefix(location.checkout_root(workspace) or workspace),
            base_commit=base_commit,
            review=wanted.get("review"),
            cost_limit=from_dollars(wanted.get("max_cost", 0)) or None,
            token_limit=wanted.get("max_tokens"),
            tip=base_commit if wanted.get("land") else None,
            created_at=tx.now,
        )
    )
    tx.execute("INSERT INTO run_specs (run_id, spec) VALUES (?, ?)", run_id, jsontext.dumps(wanted))
    tx.emit("run_created", run_id, run.goal)
    return run


def move(tx: Transaction, run: Run, status: RunStatus, summary: str | None = None) -> None:
    run.status, run.ended_at = status, None if status == "active" else tx.now
    run.version += 1
    if run.paused and status in ("done", "cancelled"):
        run.paused = None
        questions.withdraw_budgets(tx, run.run_id)
    tx.save(run)
    if status != "active":
        tx.emit(_EVENTS[status], run.run_id, summary, version=run.version)


def pause(tx: Transaction, run: Run, reason: str) -> None:
    run.paused = clip(reason)
    tx.save(run)
    tx.emit("run_paused", run.run_id, run.paused)


def resume(tx: Transaction, run: Run) -> None:
    if run.paused:
        run.paused, run.unprepared = None, 0
        tx.save(run)
        tx.emit("run_resumed", run.run_id)


def stop_following(tx: Transaction, run: Run, why: str) -> None:
    if run.follows:
        run.unfollowed = f"The run no longer follows {run.followed_branch()}, {why}."
        run.follows = None
        tx.save(run)


def active(tx: Transaction, run_id: str | None) -> list[Run]:
    return tx.all(Run, "status = 'active' AND ? IN ('', run_id)", run_id or "")


def recount(tx: Transaction) -> list[Run]:
    """Apply the transaction's changes of count, and the change of status that follows. Returns the runs."""
    changed = []
    while tx.count_changes:
        run_id, changes = tx.count_changes.popitem()
        changed.append(run := tx.get(Run, run_id))
        counts = {status: n + changes.get(status, 0) for status, n in run.task_counts().items()}
        counts = {status: n for status, n in counts.items() if n}
        run.counts = jsontext.dumps(counts)
        if run.has_status("cancelled", status := _status(counts)):
            tx.save(run)
        else:
            move(tx, run, status, ", ".join(f"{n} {name}" for name, n in counts.items()))
    return changed


def _status(counts: dict[TaskStatus, int]) -> RunStatus:
    if not counts or any(status in counts for status in states.MOVING):
        return "active"
    if "failed" in counts or "waiting" in counts:
        return "failed"
    return "cancelled" if len(counts) == 1 and "cancelled" in counts else "done"


def delete(tx: Transaction, run: Run) -> None:
    tx.execute("DELETE FROM mail WHERE question_id IN (SELECT question_id FROM questions WHERE run_id = ?)", run.run_id)
    for table in ("mail", "executions", "files", "messages", "threads", "dependencies", "task_specs"):
        tx.execute(f"DELETE FROM {table} WHERE task IN (SELECT id FROM tasks WHERE run_id = ?)", run.run_id)
    for table in (
        "landings",
        "trials",
        "spares",
        "setbacks",
        "questions",
        "events",
        "marks",
        "tasks",
        "run_specs",
        "runs",
    ):
        tx.execute(f"DELETE FROM {table} WHERE run_id = ?", run.run_id)
