"""A question's life, and what each step does to the task that waits on it."""

from orch_inbox import jsontext
from orch_inbox.core import forms
from orch_inbox.core.records import Question, Task, Thread
from orch_inbox.core.rules import claims, progress
from orch_inbox.core.shapes import Form
from orch_inbox.core.tables import audit, mail, messages, questions, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.text import clip
from orch_inbox.typing_lite import Sequence


def ask(tx: Transaction, form: Form, asker: str, run_id: str | None) -> Question:
    """Ask a question that blocks no thread. Until the asker has been shown how it ended, a repeat finds the same."""
    current = [*questions.open_from(tx, asker), *mail.questions_in(tx, mail.for_agent(tx, asker))]
    repeated = _with_form([question for question in current if question.run_id == run_id], form)
    return repeated or questions.create(tx, "question", form, asker, run_id)


def ask_on(tx: Transaction, form: Form, asker: str, thread: Thread) -> Question:
    unshown = {item.question_id for item in mail.for_thread(tx, thread)}
    current = [
        question
        for question in questions.on_thread(tx, thread.task, thread.thread_id)
        if question.asked_by == asker and (question.has_status("open", "expired") or question.question_id in unshown)
    ]
    repeated = _with_form(current, form)
    if repeated and not thread.live:
        return repeated
    claims.require_holder(thread, asker)
    claims.touch(tx, thread)
    if repeated:
        return repeated
    if thread.is_handed_in:
        message = f"thread {thread.thread_id} is handed in, and takes no question unless it is sent back"
        raise OrchError("wrong_state", message, f"inbox send --agent {asker} --thread {thread.thread_id} --body TEXT")
    if thread.status == "blocked":
        hint = f"inbox wait --agent {asker} --thread {thread.thread_id}"
        raise OrchError("wrong_state", f"thread {thread.thread_id} already waits on another question", hint)
    task = tx.get(Task, thread.task)
    question = questions.create(tx, "question", form, asker, thread.run_id, task, thread.thread_id)
    thread.status = "blocked"
    threads.stop_the_clocks(tx, thread)
    tasks.wait_on(tx, task, question, "blocked")
    return question


def _with_form(asked: Sequence[Question], form: Form) -> Question | None:
    return next((question for question in reversed(asked) if question.asked() == form), None)


def answer(tx: Transaction, question: Question, given: Sequence[str], note: str | None) -> None:
    if question.status != "open":
        refuse_answer(tx, question, f"{', '.join(given)} (the question was {question.status})")
        raise not_open(question).recorded()
    form = question.asked()
    if question.kind == "review" and not note:
        given, note = forms.with_a_note(form, given)
    chosen = forms.read_answer(form, given)
    said = forms.say_answer(form, chosen, note)
    question.answer, question.note = jsontext.dumps(chosen), note
    question.answered_via, question.answered_by, question.answered_at = tx.via, tx.actor, tx.now
    questions.move(tx, question, "answered", said)
    audit.record(tx, "question_answered", question, said)
    _call_off_the_reviewer(tx, question, f"{tx.actor} has given the verdict.")
    if question.kind == "budget":
        from orch_inbox.core.rules import budgets

        budgets.on_answer(tx, question)
    if question.task is None:
        return
    task, stop = tx.get(Task, question.task), forms.is_escape(form, chosen)
    if question.kind == "question":
        _wake_holder(tx, task, tx.get(Thread, question.thread_id), said, stop=stop)
    elif question.kind == "review":
        from orch_inbox.core.rules import reviews

        reviews.settle(tx, question, task)
    elif stop:  # a denied gate: no retry, recovery or skip may get past it
        task.summary = clip(f"The gate was denied by {tx.actor}" + (f": {note}" if note else ""))
        tasks.move(tx, task, "failed", "task_failed", task.summary)
    else:
        if question.kind == "gate":
            task.gate_due = 0
        else:
            task.clarify_due = 0
        tasks.move(tx, task, "waiting", None)
        progress.advance(tx, [task])


def _wake_holder(tx: Transaction, task: Task, thread: Thread, said: str, *, stop: bool) -> None:
    advice = "That is the escape option: stop, and report with `inbox fail`." if stop else None
    messages.add(tx, thread, "answer", "holder", said, advice)
    thread.status = "answered"
    threads.start_the_clocks(tx, thread)
    tasks.move(tx, task, "running", None)


def _call_off_the_reviewer(tx: Transaction, question: Question, why: str) -> None:
    if question.audience == "reviewer" and (reviewer := tasks.reviewer_for(tx, question)):
        progress.call_off(tx, reviewer, why)


def refuse_answer(tx: Transaction, question: Question, what: str) -> None:
    questions.announce(tx, question, "answer_refused", what)
    audit.record(tx, "answer_refused", question, what)


def forward(tx: Transaction, question: Question) -> None:
    if question.status != "open":
        raise not_open(question)
    if question.audience != "human":
        _call_off_the_reviewer(tx, question, "A person reviews it instead.")
        questions.hand_to_a_person(tx, question)
        audit.record(tx, "question_forwarded", question)


def expire(tx: Transaction, question: Question) -> None:
    if question.status != "open":
        raise not_open(question)
    audit.record(tx, "question_expired", question)
    _call_off_the_reviewer(tx, question, "The review has expired.")
    # The command that wanted an approval is gone, so a later one could not be honoured.
    questions.move(tx, question, "withdrawn" if question.kind == "approval" else "expired")
    if question.task is not None:
        tasks.wait_on(tx, tx.get(Task, question.task), question, "parked")


def reopen(tx: Transaction, question: Question) -> None:
    if question.status == "answered":
        return
    if question.status != "expired":
        message = f"question {question.question_id} is {question.status}; only an expired one can be reopened"
        raise OrchError("wrong_state", message, status=question.status)
    question.deadline_at = question.channel_ref = None
    if question.audience == "reviewer":  # its task was called off
        question.audience = "human"
    questions.move(tx, question, "open")
    audit.record(tx, "question_reopened", question)
    if question.task is not None:
        tasks.wait_on(tx, tx.get(Task, question.task), question, "blocked")


def not_open(question: Question) -> OrchError:
    by = f" by {question.answered_by} via {question.answered_via}" if question.answered_via else ""
    return OrchError(
        "not_open",
        f"question {question.question_id} is no longer open: it was {question.status}{by}",
        f"orch question show {question.question_id}",
        status=question.status,
        answered_by=question.answered_by,
        answered_via=question.answered_via,
    )
