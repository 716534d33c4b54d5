"""Questions: to the leader or to a person, from a worker, the leader, a gate or the guard."""

from orch_inbox import jsontext
from orch_inbox.clock import DAY
from orch_inbox.core.records import HUMAN, LEADER, Question, Task
from orch_inbox.core.txn import Txn, new_id
from orch_inbox.errors import OrchError
from orch_inbox.text import clip
from orch_inbox.typing_lite import Any, Data, Sequence

PERSON_HAS = DAY
UNSETTLED = "(status = 'open' OR status = 'expired')"


def require(tx: Txn, question_id: str) -> Question:
    if question := tx.find(Question, question_id):
        return question
    raise OrchError("not_found", f"there is no question {question_id}", "orch question list --all")


def create(
    tx: Txn,
    kind: str,
    form: Data,
    asked_by: str,
    run_id: str | None,
    task: Task | None = None,
    thread_id: str | None = None,
) -> Question:
    audience, deadline = form["request"]["to"], form["request"]["deadline"]
    deadline = deadline or (PERSON_HAS if audience == HUMAN else None)
    question = tx.create(
        Question,
        question_id=new_id("qst"),
        run_id=run_id,
        task=task and task.id,
        task_id=task and task.task_id,
        thread_id=thread_id,
        kind=kind,
        audience=audience,
        status="open",
        version=0,
        asked_by=asked_by,
        asked_at=tx.now,
        deadline_at=deadline and tx.now + deadline,
        shown=int(kind != "question"),  # only what `ask` made can be asked again
        expiry_shown=0,
        preview=clip(form["prompt"]),
        form=jsontext.dumps(form),
    )
    announce(tx, question, "question_asked")
    return question


def move(tx: Txn, question: Question, status: str, event: str, said: str | None = None, **changes: Any) -> None:
    """The compare-and-set behind every answer: it fails unless the status is still the one that was read."""
    tx.update(question, status=status, version=question.version + 1, **changes)
    announce(tx, question, event, said)


def announce(tx: Txn, question: Question, event: str, said: str | None = None) -> None:
    if question.asked_by == LEADER and question.task is None and event in ("question_answered", "question_expired"):
        event += ":leader"
    summary = clip(said) if said else question.preview
    tx.emit(
        event, question.run_id, summary, question.task_id, question.thread_id, question.question_id, question.version
    )


def withdraw(tx: Txn, question: Question) -> None:
    move(tx, question, "withdrawn", "question_withdrawn")


def withdraw_for(tx: Txn, tasks: Sequence[Task]) -> None:
    asking = [task.id for task in tasks if task.status in ("blocked", "parked")]
    for row in list(tx.rows_for(f"SELECT * FROM questions WHERE {UNSETTLED} AND task IN ({{}})", asking)):
        withdraw(tx, Question(row))


def mark_shown(tx: Txn, question_ids: Sequence[str]) -> None:
    for question_id in question_ids:
        tx.execute("UPDATE questions SET shown = 1 WHERE question_id = ?", question_id)


def of_task(tx: Txn, task: int) -> list[Question]:
    return tx.all(Question, "task = ? ORDER BY seq", task)


def latest_on(tx: Txn, task: int, thread_id: str) -> Question | None:
    return tx.first(Question, "task = ? AND thread_id = ? ORDER BY seq DESC", task, thread_id)


def open_to(tx: Txn, run_id: str, audience: str, limit: int) -> list[Question]:
    return tx.all(
        Question, "run_id = ? AND status = 'open' AND audience = ? ORDER BY seq LIMIT ?", run_id, audience, limit
    )
