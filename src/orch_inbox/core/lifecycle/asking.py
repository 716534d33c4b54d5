"""A question's life, and what each step does to the task that waits on it."""

from orch_inbox import jsontext
from orch_inbox.core import forms
from orch_inbox.core.entities import audit, messages, questions, tasks, threads
from orch_inbox.core.lifecycle import flow, holding
from orch_inbox.core.records import HOLDER, HUMAN, Question, Task, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.text import clip
from orch_inbox.typing_lite import Data, Sequence


def ask(tx: Txn, form: Data, asker: str, run_id: str | None) -> Question:
    """A question that blocks no thread."""
    return _asked_before(tx, form, asker, run_id, None) or questions.create(tx, "question", form, asker, run_id)


def ask_on(tx: Txn, form: Data, asker: str, thread: Thread) -> Question:
    repeated = _asked_before(tx, form, asker, thread.run_id, thread.thread_id)
    if repeated and not thread.live:
        return repeated
    holding.require_holder(thread, asker)
    holding.touch(tx, thread)
    if repeated:
        return repeated
    if thread.status == "blocked":
        hint = f"inbox wait --agent {asker} --thread {thread.thread_id}"
        raise OrchError("wrong_state", f"thread {thread.thread_id} already waits on another question", hint)
    task = tx.get(Task, thread.task)
    question = questions.create(tx, "question", form, asker, thread.run_id, task, thread.thread_id)
    threads.change(tx, thread, status="blocked", blocked_at=tx.now, lease_until=None)
    tasks.wait_on(tx, task, question, "blocked")
    return question


def _asked_before(tx: Txn, form: Data, asker: str, run_id: str | None, thread_id: str | None) -> Question | None:
    where = "asked_by = ? AND shown = 0 AND COALESCE(run_id, '') = ? AND COALESCE(thread_id, '') = ? AND form = ?"
    return tx.first(Question, f"{where} ORDER BY seq DESC", asker, run_id or "", thread_id or "", jsontext.dumps(form))


def answer(tx: Txn, question: Question, given: Sequence[str], note: str | None) -> None:
    if question.status != "open":
        refuse_answer(tx, question, f"{', '.join(given)} (the question was {question.status})")
        raise not_open(question).recorded()
    form = jsontext.loads(question.form)
    chosen = forms.read_answer(form, given)
    said = forms.say_answer(form, chosen, note)
    settled = {"answered_via": tx.via, "answered_by": tx.actor, "answered_at": tx.now, "note": note}
    questions.move(tx, question, "answered", "question_answered", said, answer=jsontext.dumps(chosen), **settled)
    audit.record(tx, "question_answered", question, said)
    if question.task is None:
        return
    task, stop = tx.get(Task, question.task), forms.is_escape(form, chosen)
    if question.thread_id:
        _wake_holder(tx, task, tx.get(Thread, question.thread_id), said, stop=stop)
    elif stop:  # a denied gate: no retry, recovery or skip may get past it
        denial = clip(f"The gate was denied by {tx.actor}" + (f": {note}" if note else ""))
        tasks.move(tx, task, "failed", "task_failed", denial, summary=denial)
    else:
        tasks.move_all(tx, [(task, {f"{question.kind}_due": 0})], "waiting", None)
        flow.advance(tx, [task])


def _wake_holder(tx: Txn, task: Task, thread: Thread, said: str, *, stop: bool) -> None:
    advice = "That is the escape option: stop, and report with `inbox fail`." if stop else None
    messages.add(tx, thread, "answer", HOLDER, said, advice)
    limit_at = thread.limit_at and thread.limit_at + tx.now - (thread.blocked_at or tx.now)
    threads.change(tx, thread, status="answered", blocked_at=None, lease_until=tx.now + thread.lease, limit_at=limit_at)
    tasks.move(tx, task, "running", None)


def refuse_answer(tx: Txn, question: Question, what: str) -> None:
    questions.announce(tx, question, "answer_refused", what)
    audit.record(tx, "answer_refused", question, what)


def forward(tx: Txn, question: Question) -> None:
    if question.status != "open":
        raise not_open(question)
    if question.audience != HUMAN:
        deadline_at = question.deadline_at or tx.now + questions.PERSON_HAS
        tx.update(question, audience=HUMAN, deadline_at=deadline_at, version=question.version + 1)
        questions.announce(tx, question, "question_asked")
        audit.record(tx, "question_forwarded", question)


def expire(tx: Txn, question: Question) -> None:
    if question.status != "open":
        raise not_open(question)
    audit.record(tx, "question_expired", question)
    if question.kind == "approval":  # the command is gone, so a later approval could not be honoured
        questions.withdraw(tx, question)
        return
    questions.move(tx, question, "expired", "question_expired")
    if question.task is not None:
        tasks.wait_on(tx, tx.get(Task, question.task), question, "parked")


def reopen(tx: Txn, question: Question) -> None:
    if question.status == "answered":
        return
    if question.status != "expired":
        message = f"question {question.question_id} is {question.status}; only an expired one can be reopened"
        raise OrchError("wrong_state", message, status=question.status)
    questions.move(tx, question, "open", "question_reopened", deadline_at=None, channel_ref=None, expiry_shown=0)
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
