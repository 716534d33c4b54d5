"""What a leader does to tasks: dispatch, retry, skip and cancel."""

from orch_inbox.core import states
from orch_inbox.core.entities import audit, messages, questions, runs, tasks, threads
from orch_inbox.core.lifecycle import flow
from orch_inbox.core.records import HOLDER, Question, Run, Task, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError, require_confirmation
from orch_inbox.text import clip

RETRYABLE = ("failed", "stale", "parked")


def dispatch(tx: Txn, ready: list[Task], to: str | None, mode: str | None, note: str | None) -> list[Thread]:
    if to or mode:
        tx.update_all(
            [(t, {"assigned_to": to or t.assigned_to, "execution_mode": mode or t.execution_mode}) for t in ready]
        )
    return flow.open_attempts(tx, ready, "dispatch", note=note)


def dispatch_one(tx: Txn, task: Task, to: str | None, mode: str | None, note: str | None) -> Thread:
    if task.status == "ready":
        return dispatch(tx, [task], to, mode, note)[0]
    attempts = threads.of_task(tx, task.id)
    if attempts and attempts[-1].live:
        for attempt in attempts:  # a repeat of the call that began it all is recognised after a retry too
            notes = [message.body for message in messages.of_kind(tx, attempt.thread_id, "note")]
            if to in (None, attempt.assigned_to) and mode in (None, attempt.execution_mode) and note in (None, *notes):
                return attempts[-1]
    raise wrong_state(task, "only a ready task can be dispatched")


def retry(tx: Txn, task: Task, to: str | None, note: str | None, *, force: bool, fresh: bool) -> Thread | None:
    """Returns the new attempt, or None if the task must first wait for a dependency or a person."""
    if tx.get(Run, task.run_id).status == "cancelled":
        raise OrchError("wrong_state", f"run {task.run_id} was cancelled")
    if task.status in ("waiting", "ready", "cancelled") or not (force or task.status in RETRYABLE):
        raise wrong_state(task, "retry takes a failed, stale or parked task, or with --force a live or done one")
    if task.unmet and _after_a_cancelled_task(tx, [task]):
        raise wrong_state(task, "it comes after a cancelled task")
    if task.status not in RETRYABLE:
        audit.record(tx, "retry_forced", task, note)
    changes = {"assigned_to": to or task.assigned_to, "auto_dispatch": 1, "deaths": 0, "fresh_due": int(fresh)}
    if task.status in states.RELEASING:
        _start_dependents_over(tx, task, fresh=fresh)
        changes["gate_due"] = tasks.allowances(tasks.spec(tx, task.id))["gate_due"]
    flow.stop_work(tx, [task], "replaced", note)
    tx.update(task, **changes)
    tasks.announce(tx, task, "task_retried", note)
    if not (task.unmet or task.gate_due or task.clarify_due):
        return flow.open_attempts(tx, [task], "retry", note=note)[0]
    if note:
        messages.add(tx, task, "note", HOLDER, body=note)
    tasks.move(tx, task, "waiting", None, summary=None, concerns="[]")
    flow.advance(tx, [task])
    return None


def _start_dependents_over(tx: Txn, task: Task, *, fresh: bool) -> None:
    """Their work contains this task's, so if that is to be dropped they too must start without theirs."""
    below = tasks.downstream(tx, task, stop_at=["cancelled"])
    again = [other for other in below if other.status != "waiting"]
    if fresh:
        tx.update_all([(other, {"fresh_due": 1}) for other in below])
    tasks.shift_unmet(tx, [other for other in (task, *again) if other.status in states.RELEASING], 1)
    flow.stop_work(tx, again, "replaced", f"{task.task_id} is being done again")
    moves = [
        (
            other,
            {
                **tasks.allowances(tasks.spec(tx, other.id)),
                "auto_dispatch": int(bool(other.auto_dispatch or other.attempt_no)),
                "claimed_by": None,
                "summary": None,
                "concerns": "[]",
            },
        )
        for other in again
    ]
    tasks.move_all(tx, moves, "waiting", None)
    # A task that was skipped may since have lost another dependency for good, and would now wait for ever.
    for lost in _after_a_cancelled_task(tx, again):
        cancel_task(tx, tx.get(Task, lost), "a task that it depends on was cancelled")


def _after_a_cancelled_task(tx: Txn, among: list[Task]) -> list[int]:
    sql = """
        SELECT DISTINCT d.task FROM dependencies d JOIN tasks n ON n.id = d.needs
        WHERE n.status = 'cancelled' AND d.task IN ({})"""
    return [row["task"] for row in tx.rows_for(sql, [task.id for task in among])]


def skip(tx: Txn, task: Task, note: str | None, *, confirmed: bool) -> None:
    if task.status == "skipped":
        return
    if task.status in states.FINISHED:
        raise wrong_state(task, "a finished task cannot be skipped")
    if "gate" in (spec := tasks.spec(tx, task.id)):
        require_confirmation(confirmed, f"skipping task {task.task_id}, which has a gate,")
        audit.record(tx, "gate_skipped", task, note or spec["gate"])
    flow.stop_work(tx, [task], "skipped", note)
    flow.release_dependents(tx, task, "skipped", note)


def cancel_task(tx: Txn, task: Task, note: str | None) -> list[Task]:
    if task.status == "cancelled":
        return []
    if task.status in states.FINISHED:
        raise wrong_state(task, "a finished task cannot be cancelled")
    return _cancel(tx, [task, *tasks.downstream(tx, task, stop_at=states.FINISHED)], note)


def cancel_run(tx: Txn, run: Run, note: str | None) -> list[Task]:
    if run.status == "cancelled":
        return []
    if run.status == "done":
        raise OrchError("wrong_state", f"run {run.run_id} is already done")
    unfinished = tx.all(Task, f"run_id = ? AND status NOT IN {states.FINISHED} ORDER BY id", run.run_id)
    _cancel(tx, unfinished, note)
    for question in tx.all(Question, f"run_id = ? AND {questions.UNSETTLED}", run.run_id):
        questions.withdraw(tx, question)
    runs.move(tx, run, "cancelled", note and clip(note))
    return unfinished


def _cancel(tx: Txn, doomed: list[Task], note: str | None) -> list[Task]:
    flow.stop_work(tx, doomed, "cancelled", note)
    summary = {"summary": clip(note, 200)} if note else {}
    tasks.move_all(tx, [(task, summary) for task in doomed], "cancelled", "task_cancelled", summary.get("summary"))
    return doomed


def wrong_state(task: Task, rule: str) -> OrchError:
    target = f"--run {task.run_id} --task {task.task_id}"
    if task.status == "ready":
        hint = f"orch dispatch {target}"
    else:
        hint = f"orch retry {target}" if task.status in RETRYABLE else f"orch task show {target}"
    return OrchError("wrong_state", f"task {task.task_id} is {task.status}; {rule}", hint, status=task.status)
