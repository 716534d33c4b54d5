"""How a task moves on by itself: to ready, to an attempt, and on from a success or a failure."""

from orch_inbox import jsontext
from orch_inbox.core.entities import messages, questions, tasks, threads
from orch_inbox.core.records import HOLDER, LEADER, Task, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.text import clip
from orch_inbox.typing_lite import Sequence

MAX_DEATHS = 3


def advance(tx: Txn, waiting: Sequence[Task]) -> None:
    """Take each waiting task whose dependencies are met as far as it may go."""
    ready = []
    for task in waiting:
        if task.unmet:
            continue
        if task.clarify_due or task.gate_due:
            _ask_first(tx, task)
        else:
            ready.append(task)
    tasks.move_all(tx, [(task, {}) for task in ready], "ready", "task_ready")
    open_attempts(tx, [task for task in ready if task.auto_dispatch], "dispatch")


def _ask_first(tx: Txn, task: Task) -> None:
    from orch_inbox.core import forms

    spec = tasks.spec(tx, task.id)
    about = f"Task {task.task_id}: " + ("\n\n".join(filter(None, (spec.get("title"), spec.get("body")))) or task.title)
    if task.clarify_due:
        question = questions.create(tx, "clarify", forms.form(spec["clarify"], about), LEADER, task.run_id, task)
    else:
        question = questions.create(tx, "gate", forms.approval(spec["gate"], about), LEADER, task.run_id, task)
    tasks.wait_on(tx, task, question, "blocked")


def open_attempts(
    tx: Txn,
    due: Sequence[Task],
    origin: str,
    *,
    note: str | None = None,
    to: str | None = None,
    recovery: bool = False,
) -> list[Thread]:
    opened = threads.create(tx, due, origin, to, recovery=recovery)
    blank = {"claimed_by": None, "summary": None, "concerns": "[]", "fresh_due": 0}
    moves = [
        (task, {"attempt_no": thread.attempt_no, "thread_id": thread.thread_id, **blank})
        for task, thread in zip(due, opened, strict=True)
    ]
    tasks.move_all(tx, moves, "dispatched", "task_dispatched")
    for thread in opened if note else ():
        messages.add(tx, thread, "note", HOLDER, body=note)
    return opened


def stop_work(tx: Txn, stopped: Sequence[Task], reason: str, summary: str | None) -> None:
    """Cancel these tasks' live attempts and withdraw their questions. The caller then moves the tasks."""
    questions.withdraw_for(tx, stopped)
    threads.finish(tx, threads.live_of(tx, stopped), "cancelled", reason, summary and clip(summary))


def release_dependents(tx: Txn, task: Task, status: str, summary: str | None, concerns: Sequence[str] = ()) -> None:
    """Finish a task as done or skipped."""
    kept = jsontext.dumps([clip(concern) for concern in concerns])
    tasks.move(tx, task, status, f"task_{status}", summary, summary=summary and clip(summary), concerns=kept)
    tasks.shift_unmet(tx, [task], -1)
    advance(tx, tasks.released_by(tx, task))


def fail_attempt(tx: Txn, thread: Thread, reason: str, summary: str) -> Task:
    task = tx.get(Task, thread.task)
    questions.withdraw_for(tx, [task])
    threads.finish(tx, [thread], "failed", reason, clip(summary))
    go_on_from_failure(tx, task, summary)
    return task


def has_fallback(task: Task) -> bool:
    return bool(task.retries_left or task.recovery_left or task.on_failure == "skip")


def go_on_from_failure(tx: Txn, task: Task, summary: str) -> None:
    """An automatic retry, else the recovery, else what `on_failure` says."""
    if task.retries_left:
        tx.update(task, retries_left=task.retries_left - 1)
        tasks.announce(tx, task, "task_retried", summary)
        open_attempts(tx, [task], "auto_retry")
    elif task.recovery_left:
        spec = tasks.spec(tx, task.id)
        to = threads.RECOVERY_RUNNER if "recovery_command" in spec else spec.get("recovery_to")
        tx.update(task, recovery_left=0)
        tasks.announce(tx, task, "task_retried", summary)
        open_attempts(tx, [task], "recovery", to=to, recovery=True)
    elif task.on_failure == "skip":
        release_dependents(tx, task, "skipped", summary, [f"Skipped after it failed: {clip(summary, 300)}"])
    else:
        tasks.move(tx, task, "failed", "task_failed", summary, summary=clip(summary))


def hand_back(tx: Txn, thread: Thread, why: str, *, died: bool) -> None:
    """Replace an attempt whose loop stopped or died. The task was not at fault, so nothing is used up."""
    task = tx.get(Task, thread.task)
    stop_work(tx, [task], "released", why)
    tx.update(task, deaths=task.deaths + died, fresh_due=int(bool(thread.fresh and not thread.start_commit)))
    tasks.announce(tx, task, "task_retried", why)
    open_attempts(tx, [task], "released", to=thread.assigned_to, recovery=bool(thread.recovery))
