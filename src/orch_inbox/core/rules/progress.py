"""How a task moves forward by itself: to ready, to an attempt, and on to the tasks that wait for it."""

from orch_inbox import jsontext
from orch_inbox.core.kinds import Origin, Reason
from orch_inbox.core.records import LEADER, Question, Run, Task, Thread
from orch_inbox.core.tables import messages, questions, runs, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.text import clip
from orch_inbox.typing_lite import Literal, Sequence


def advance(tx: Transaction, waiting: Sequence[Task]) -> None:
    """Take each waiting task whose dependencies are met as far as it may go."""
    ready = []
    for task in waiting:
        if task.unmet:
            continue
        if task.clarify_due or task.gate_due:
            _ask_first(tx, task)
        else:
            ready.append(task)
    tasks.move_all(tx, ready, "ready", "task_ready")
    open_attempts(tx, [task for task in ready if task.auto_dispatch], "dispatch")


def _ask_first(tx: Transaction, task: Task) -> None:
    from orch_inbox.core import forms

    spec = tasks.spec(tx, task.id)
    about = f"Task {task.task_id}: " + ("\n\n".join(filter(None, (spec.get("title"), spec.get("body")))) or task.title)
    if task.clarify_due:
        question = questions.create(tx, "clarify", forms.form(spec["clarify"], about), LEADER, task.run_id, task)
    else:
        question = questions.create(tx, "gate", forms.approval(spec["gate"], about), LEADER, task.run_id, task)
    tasks.wait_on(tx, task, question, "blocked")


def open_attempts(
    tx: Transaction,
    due: Sequence[Task],
    origin: Origin,
    *,
    note: str | None = None,
    to: str | None = None,
    recovery: bool = False,
) -> list[Thread]:
    opened = threads.create(tx, due, origin, to, recovery=recovery)
    for task, thread in zip(due, opened, strict=True):
        if task.attempt_no or task.summary:
            forget_result(task)
        task.attempt_no, task.thread_id, task.fresh_due = thread.attempt_no, thread.thread_id, 0
    tasks.move_all(tx, due, "dispatched", "task_dispatched")
    for thread in opened if note else ():
        messages.add(tx, thread, "note", "holder", body=note)
    return opened


def forget_result(task: Task) -> None:
    task.claimed_by, task.summary, task.concerns = None, None, "[]"


def stop_work(tx: Transaction, stopped: Sequence[Task], reason: Reason, summary: str | None) -> None:
    """Cancel these tasks' live attempts and withdraw their questions. The caller then moves the tasks."""
    withdraw_questions(tx, stopped)
    threads.finish(tx, threads.live_of(tx, stopped), "cancelled", reason, summary and clip(summary))


def withdraw_questions(tx: Transaction, stopped: Sequence[Task]) -> None:
    ids = {task.id for task in stopped}
    for question in questions.withdraw_for(tx, stopped):
        if question.kind == "review" and (reviewer := tasks.reviewer_for(tx, question)) and reviewer.id not in ids:
            call_off(tx, reviewer, "The work that it was to review has been withdrawn.")


def call_off(tx: Transaction, task: Task, why: str) -> None:
    """Cancel a task that the product added, and no longer needs."""
    stop_work(tx, [task], "cancelled", why)
    task.summary = why
    tasks.move(tx, task, "cancelled", "task_cancelled", why)


def do_without(tx: Transaction, task: Task) -> None:
    """See to what a task that the product added has left undone."""
    if task.verdict_for:
        if (question := tx.get(Question, task.verdict_for)).status == "open" and question.audience == "reviewer":
            questions.hand_to_a_person(tx, question)
    elif task.starts_from:
        runs.stop_following(tx, tx.get(Run, task.run_id), f"since task {task.task_id} did not take in its new commits")


def finish(
    tx: Transaction, task: Task, status: Literal["done", "skipped"], summary: str | None, concerns: Sequence[str] = ()
) -> None:
    """End a task in a way that meets its dependents' need of it. `release_dependents` then starts them."""
    task.summary = summary and clip(summary)
    task.concerns = jsontext.dumps([clip(concern) for concern in concerns])
    tasks.move(tx, task, status, "task_done" if status == "done" else "task_skipped", summary)
    tasks.shift_unmet(tx, [task], -1)
    if status == "skipped":
        do_without(tx, task)
        if any(past.status == "done" and past.branch for past in threads.of_task(tx, task.id)):
            start_afresh(tx, tasks.downstream(tx, task, stop_at=["cancelled"]))


def start_afresh(tx: Transaction, dependents: Sequence[Task]) -> None:
    """Have their next attempts start without their old work, which contains work that has been dropped."""
    for task in dependents:
        task.fresh_due = 1
    tx.save_all(dependents)


def release_dependents(tx: Transaction, task: Task) -> None:
    advance(tx, tasks.released_by(tx, task))
