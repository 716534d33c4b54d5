"""What a leader does to tasks: dispatch, retry, skip, cancel and pause."""

from orch_inbox.core import states
from orch_inbox.core.kinds import Mode
from orch_inbox.core.records import Landing, Run, Task, Thread
from orch_inbox.core.rules import progress
from orch_inbox.core.states import TaskStatus
from orch_inbox.core.tables import audit, landings, messages, questions, runs, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError, require_confirmation
from orch_inbox.text import clip

RETRYABLE: tuple[TaskStatus, ...] = ("failed", "stale", "parked")


def dispatch(tx: Transaction, ready: list[Task], to: str | None, mode: Mode | None, note: str | None) -> list[Thread]:
    for task in ready if to or mode else ():
        task.assigned_to, task.execution_mode = to or task.assigned_to, mode or task.execution_mode
    return progress.open_attempts(tx, ready, "dispatch", note=note)


def dispatch_one(tx: Transaction, task: Task, to: str | None, mode: Mode | None, note: str | None) -> Thread:
    if task.status == "ready":
        return dispatch(tx, [task], to, mode, note)[0]
    attempts = threads.of_task(tx, task.id)
    if attempts and attempts[-1].live:
        for attempt in attempts:  # a repeat of the call that began it all is recognised after a retry too
            notes = [message.body for message in messages.of_kind(tx, attempt.thread_id, "note")]
            if to in (None, attempt.assigned_to) and mode in (None, attempt.execution_mode) and note in (None, *notes):
                return attempts[-1]
    raise wrong_state(task, "only a ready task can be dispatched")


def retry(tx: Transaction, task: Task, to: str | None, note: str | None, *, force: bool, fresh: bool) -> Thread | None:
    """Give a task another attempt. Returns it, or None if the task must first wait for a dependency or a person."""
    if tx.get(Run, task.run_id).status == "cancelled":
        raise OrchError("wrong_state", f"run {task.run_id} was cancelled")
    if task.has_status("waiting", "ready", "cancelled") or not (force or task.has_status(*RETRYABLE)):
        raise wrong_state(task, "retry takes a failed, stale or parked task, or with --force a live or done one")
    if task.unmet and tasks.after_a_cancelled_task(tx, [task]):
        raise wrong_state(task, "it comes after a cancelled task")
    if task.verdict_for and task.has_status(*states.FINISHED):
        raise wrong_state(task, "its review is over")
    if fresh and (landed := landings.on_the_tip(tx, [task, *tasks.downstream(tx, task, stop_at=["cancelled"])])):
        raise _has_landed(task, landed[0], "--fresh cannot drop it")
    if not task.has_status(*RETRYABLE):
        audit.record(tx, "retry_forced", task, note)
    return start_again(tx, task, to, note, fresh=fresh)


def start_again(tx: Transaction, task: Task, to: str | None, note: str | None, *, fresh: bool) -> Thread | None:
    if task.has_status(*states.RELEASING):
        _start_dependents_over(tx, task, fresh=fresh)
        task.gate_due = tasks.as_new(tx, task, tasks.spec(tx, task.id)).gate_due
    elif task.status == "failed" and task.attempt_no:  # it is one of those that a raised --max-attempts allows
        task.retries_left = max(0, task.retries_left - 1)
    progress.stop_work(tx, [task], "replaced", note)
    task.assigned_to, task.auto_dispatch, task.deaths, task.fresh_due = to or task.assigned_to, 1, 0, int(fresh)
    tasks.announce(tx, task, "task_retried", note)
    if not (task.unmet or task.gate_due or task.clarify_due):
        return progress.open_attempts(tx, [task], "retry", note=note)[0]
    if note:
        messages.add(tx, task, "note", "holder", body=note)
    progress.forget_result(task)
    tasks.move(tx, task, "waiting", None)
    progress.advance(tx, [task])
    return None


def _start_dependents_over(tx: Transaction, task: Task, *, fresh: bool) -> None:
    """Send back all that depends on it."""
    below = tasks.downstream(tx, task, stop_at=["cancelled"])
    again = [other for other in below if other.status != "waiting"]
    progress.start_afresh(tx, below if fresh else [])
    tasks.shift_unmet(tx, [other for other in (task, *again) if other.has_status(*states.RELEASING)], 1)
    progress.stop_work(tx, again, "replaced", f"{task.task_id} is being done again")
    for other in again:
        new = tasks.as_new(tx, other, tasks.spec(tx, other.id))
        other.retries_left, other.recovery_left, other.gate_due = new.retries_left, new.recovery_left, new.gate_due
        other.deaths, other.auto_dispatch = 0, int(bool(other.auto_dispatch or other.attempt_no))
        progress.forget_result(other)
    tasks.move_all(tx, again, "waiting", None)
    # A task that was skipped may since have lost another dependency for good, and would now wait for ever.
    for lost in tasks.after_a_cancelled_task(tx, again):
        cancel_task(tx, tx.get(Task, lost), "a task that it depends on was cancelled")


def skip(tx: Transaction, task: Task, note: str | None, *, confirmed: bool) -> None:
    if task.status == "skipped":
        return
    if landed := landings.on_the_tip(tx, [task]):
        raise _has_landed(task, landed[0], "it cannot be skipped")
    if task.has_status(*states.FINISHED):
        raise wrong_state(task, "a finished task cannot be skipped")
    if gate := tasks.spec(tx, task.id).get("gate"):
        require_confirmation(confirmed, f"skipping task {task.task_id}, which has a gate,")
        audit.record(tx, "gate_skipped", task, note or gate)
    progress.stop_work(tx, [task], "skipped", note)
    progress.finish(tx, task, "skipped", note)
    progress.release_dependents(tx, task)


def cancel_task(tx: Transaction, task: Task, note: str | None) -> list[Task]:
    if task.status == "cancelled":
        return []
    if task.has_status(*states.FINISHED):
        refusal = wrong_state(task, "only --force cancels a finished task")
        refusal.hint = f"orch cancel --run {task.run_id} --task {task.task_id} --force"
        raise refusal
    return _cancel(tx, [task, *tasks.downstream(tx, task, stop_at=states.FINISHED)], note)


def with_dependents(tx: Transaction, task: Task) -> list[Task]:
    """It and all that may hold its work."""
    return [task, *tasks.downstream(tx, task, stop_at=[])]


def cancel_with_its_work(tx: Transaction, task: Task, note: str | None) -> list[Task]:
    """Cancel it and all that depends on it, finished or not."""
    if doomed := [other for other in with_dependents(tx, task) if other.status != "cancelled"]:
        audit.record(tx, "cancel_forced", task, note)
    tasks.shift_unmet(tx, [other for other in doomed if other.has_status(*states.RELEASING)], 1)
    return _cancel(tx, doomed, note)


def cancel_run(tx: Transaction, run: Run, note: str | None) -> list[Task]:
    if run.status == "cancelled":
        return []
    if run.status == "done":
        raise OrchError("wrong_state", f"run {run.run_id} is already done")
    landing = {decided.task for decided in landings.with_status(tx, run.run_id, "decided")}
    unfinished = _cancel(tx, [task for task in tasks.unfinished(tx, run.run_id) if task.id not in landing], note)
    for question in questions.unsettled_in(tx, run.run_id):
        questions.move(tx, question, "withdrawn")
    runs.move(tx, run, "cancelled", note and clip(note))
    return unfinished


def _cancel(tx: Transaction, doomed: list[Task], note: str | None) -> list[Task]:
    progress.stop_work(tx, doomed, "cancelled", note)
    summary = note and clip(note, 200)
    for task in doomed if summary else ():
        task.summary = summary
    tasks.move_all(tx, doomed, "cancelled", "task_cancelled", summary)
    for task in doomed:
        progress.do_without(tx, task)
    return doomed


def pause(tx: Transaction, run: Run, note: str | None) -> None:
    from orch_inbox.core.reports import spending

    if run.status != "active":
        raise OrchError("wrong_state", f"run {run.run_id} is {run.status}; only an active run can be paused")
    if not run.paused or spending.has_paused(run):
        runs.pause(tx, run, f"Paused by {tx.actor}" + (f": {note}" if note else "."))


def resume(tx: Transaction, run: Run, *, confirmed: bool) -> None:
    from orch_inbox.core.rules import budgets, outages

    if run.is_over_budget and run.paused:
        require_confirmation(confirmed, f"run {run.run_id} has used up its budget, and granting as much again")
        audit.record(tx, "budget_granted", run, run.paused)
        budgets.grant(tx, run)
    outages.try_at_once(tx)
    runs.resume(tx, run)
    landings.try_again(tx, run)


def _has_landed(task: Task, landed: Landing, so: str) -> OrchError:
    hint = f"orch cancel --run {task.run_id} --task {landed.task_id} --force"
    return OrchError("wrong_state", f"the work of {landed.task_id} has landed, so {so}", hint, status=task.status)


def wrong_state(task: Task, rule: str) -> OrchError:
    target = f"--run {task.run_id} --task {task.task_id}"
    if task.status == "ready":
        hint = f"orch dispatch {target}"
    else:
        hint = f"orch retry {target}" if task.has_status(*RETRYABLE) else f"orch task show {target}"
    return OrchError("wrong_state", f"task {task.task_id} is {task.status}; {rule}", hint, status=task.status)
