"""When upkeep is next due, and why some of it has failed."""

from orch_inbox.core.records import Question, Thread
from orch_inbox.core.row import Row
from orch_inbox.core.transaction import Transaction
from orch_inbox.text import clip

_STILL_DUE = """(
    EXISTS (SELECT 1 FROM threads WHERE thread_id = subject AND upkeep_at IS NOT NULL)
    OR EXISTS (SELECT 1 FROM questions WHERE question_id = subject AND upkeep_at IS NOT NULL))"""


class Setback(Row):
    TABLE, KEY = "setbacks", "subject"

    subject: str  # the id of a thread or a question
    run_id: str | None
    task_id: str | None
    cause: str


def next_upkeep(tx: Transaction) -> int | None:
    sql = """
        SELECT (SELECT MIN(upkeep_at) FROM threads WHERE upkeep_at IS NOT NULL) AS thread,
               (SELECT MIN(upkeep_at) FROM questions WHERE upkeep_at IS NOT NULL) AS question"""
    return min(filter(None, tx.rows(sql)[0].values()), default=None)


def record(tx: Transaction, about: Thread | Question, cause: str) -> None:
    clear(tx, about)
    subject = getattr(about, about.KEY)
    tx.insert([Setback(subject=subject, run_id=about.run_id, task_id=about.task_id, cause=clip(cause))])


def clear(tx: Transaction, about: Thread | Question) -> None:
    tx.execute("DELETE FROM setbacks WHERE subject = ?", getattr(about, about.KEY))


def standing(tx: Transaction, run_id: str, limit: int) -> list[Setback]:
    return tx.all(Setback, f"run_id = ? AND {_STILL_DUE} LIMIT ?", run_id, limit)


def all_standing(tx: Transaction) -> list[Setback]:
    return tx.all(Setback, _STILL_DUE)
