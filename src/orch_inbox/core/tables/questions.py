"""Questions: to the leader or to a person, from a worker, the leader, a gate or the guard."""

from orch_inbox import jsontext
from orch_inbox.clock import DAY
from orch_inbox.core.kinds import Audience, EventType, QuestionKind
from orch_inbox.core.records import LEADER, Question, Task, Thread
from orch_inbox.core.shapes import Form
from orch_inbox.core.states import QuestionStatus
from orch_inbox.core.tables import events, mail
from orch_inbox.core.transaction import Transaction, new_id
from orch_inbox.errors import OrchError
from orch_inbox.text import clip
from orch_inbox.typing_lite import Sequence

PERSON_HAS = DAY
_UNSETTLED = "(status = 'open' OR status = 'expired')"
_EVENTS: dict[QuestionStatus, EventType] = {
    "open": "question_reopened",
    "answered": "question_answered",
    "expired": "question_expired",
    "withdrawn": "question_withdrawn",
}


def require(tx: Transaction, question_id: str) -> Question:
    if question := tx.find(Question, question_id):
        return question
    raise OrchError("not_found", f"there is no question {question_id}", "orch question list --all")


def create(
    tx: Transaction,
    kind: QuestionKind,
    form: Form,
    asked_by: str,
    run_id: str | None,
    task: Task | None = None,
    thread_id: str | None = None,
) -> Question:
    audience = form["request"]["to"]
    open_for = form["request"]["deadline"] or (PERSON_HAS if audience == "human" else None)
    question = tx.create(
        Question(
            question_id=new_id("qst"),
            run_id=run_id,
            task=task.id if task else None,
            task_id=task.task_id if task else None,
            thread_id=thread_id,
            kind=kind,
            audience=audience,
            status="open",
            asked_by=asked_by,
            asked_at=tx.now,
            deadline_at=open_for and tx.now + open_for,
            upkeep_at=open_for and tx.now + open_for,
            preview=clip(form["prompt"]),
            form=jsontext.dumps(form),
        )
    )
    announce(tx, question, "question_asked")
    return question


def save(tx: Transaction, question: Question) -> None:
    """Store a new version of it, with the time at which it next falls due."""
    question.version += 1
    question.upkeep_at = question.deadline_at if question.status == "open" else None
    tx.save(question)


def move(tx: Transaction, question: Question, status: QuestionStatus, said: str | None = None) -> None:
    """Change its status, which must still be the one that was read. That is why the first answer wins."""
    question.status = status
    save(tx, question)
    announce(tx, question, _EVENTS[status], said)
    if question.kind == "question":  # the other kinds have no asker to tell
        mail.post_outcome(tx, question)


def announce(tx: Transaction, question: Question, event: EventType, said: str | None = None) -> None:
    leaders_own = question.asked_by == LEADER and question.task is None
    topic = events.TO_THE_LEADER.get(event, event) if leaders_own else event
    ids = (question.task_id, question.thread_id, question.question_id)
    tx.emit(topic, question.run_id, clip(said) if said else question.preview, *ids, question.version)


def hand_to_a_person(tx: Transaction, question: Question) -> None:
    question.audience, question.deadline_at = "human", question.deadline_at or tx.now + PERSON_HAS
    save(tx, question)
    announce(tx, question, "question_asked")


def withdraw_for(tx: Transaction, tasks: Sequence[Task]) -> list[Question]:
    asking = [task.id for task in tasks if task.has_status("blocked", "parked")]
    rows = tx.rows_for(f"SELECT * FROM questions WHERE {_UNSETTLED} AND task IN ({{}})", asking)
    for question in (unsettled := [Question.read(row) for row in rows]):
        move(tx, question, "withdrawn")
    return unsettled


def withdraw_budgets(tx: Transaction, run_id: str) -> None:
    for question in unsettled_in(tx, run_id):
        if question.kind == "budget":
            move(tx, question, "withdrawn")


def unsettled_in(tx: Transaction, run_id: str) -> list[Question]:
    return tx.all(Question, f"run_id = ? AND {_UNSETTLED}", run_id)


def of_task(tx: Transaction, task: int) -> list[Question]:
    return tx.all(Question, "task = ? ORDER BY seq", task)


def on_thread(tx: Transaction, task: int, thread_id: str) -> list[Question]:
    return tx.all(Question, "task = ? AND thread_id = ? ORDER BY seq", task, thread_id)


def reviews_on(tx: Transaction, thread: Thread) -> list[Question]:
    return [question for question in on_thread(tx, thread.task, thread.thread_id) if question.kind == "review"]


def unsettled_reviews(tx: Transaction, run_id: str, limit: int) -> list[Question]:
    where = "run_id = ? AND status IN ('open', 'expired') AND kind = 'review' LIMIT ?"
    return tx.all(Question, where, run_id, limit)


def open_from(tx: Transaction, asker: str) -> list[Question]:
    """Those that it asked with no thread."""
    return tx.all(Question, "status = 'open' AND kind = 'question' AND asked_by = ? AND thread_id IS NULL", asker)


def open_to(tx: Transaction, run_id: str, audience: Audience, limit: int) -> list[Question]:
    return tx.all(
        Question, "run_id = ? AND status = 'open' AND audience = ? ORDER BY seq LIMIT ?", run_id, audience, limit
    )


def open_around(tx: Transaction, run_id: str, limit: int) -> list[Question]:
    """The run's, and those of no run."""
    return tx.all(Question, "status = 'open' AND COALESCE(run_id, ?) = ? ORDER BY seq LIMIT ?", run_id, run_id, limit)


def holding_up_tasks(tx: Transaction, run_id: str | None, limit: int) -> list[Question]:
    about_work = "(task IS NOT NULL OR kind = 'budget') AND audience <> 'reviewer'"
    where = f"status = 'open' AND {about_work} AND ? IN ('', run_id) ORDER BY seq LIMIT ?"
    return tx.all(Question, where, run_id or "", limit)


def next_to_answer(tx: Transaction) -> Question | None:
    return tx.first(Question, "status = 'open' AND audience <> 'reviewer' ORDER BY audience <> 'human', seq")


def due(tx: Transaction) -> list[Question]:
    return tx.all(Question, "upkeep_at <= ? ORDER BY upkeep_at", tx.now)


def page(
    tx: Transaction, status: QuestionStatus | None, run_id: str | None, cursor: int, limit: int
) -> tuple[list[Question], int]:
    """Some of them, and how many there are in all."""
    params = [run_id] if run_id else []
    where = (f"status = '{status}'" if status else "1 = 1") + " AND run_id = ?" * len(params)
    found = tx.all(Question, f"{where} AND seq > ? ORDER BY seq LIMIT ?", *params, cursor, limit)
    return found, tx.value(f"SELECT COUNT(*) FROM questions WHERE {where}", *params)
