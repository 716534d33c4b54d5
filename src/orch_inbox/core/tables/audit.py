"""Who answered, refused, reopened or forced what. Written in the transaction of the act itself."""

from orch_inbox.core.kinds import Act
from orch_inbox.core.records import Question, Run, Task
from orch_inbox.core.row import GENERATED, Row
from orch_inbox.core.transaction import ALL, Transaction
from orch_inbox.text import clip


class Entry(Row):
    TABLE, KEY = "audit", "audit_id"

    audit_id: int = GENERATED
    type: Act
    at: int
    actor: str
    via: str
    run_id: str | None
    task_id: str | None = None
    thread_id: str | None = None
    question_id: str | None = None
    prompt: str | None = None
    summary: str | None


def record(tx: Transaction, act: Act, about: Question | Task | Run, summary: str | None = None) -> None:
    entry = Entry(
        type=act, at=tx.now, actor=tx.actor, via=tx.via, run_id=about.run_id, summary=summary and clip(summary)
    )
    if not isinstance(about, Run):
        entry.task_id, entry.thread_id = about.task_id, about.thread_id
    if isinstance(about, Question):
        entry.question_id, entry.prompt = about.question_id, about.preview
    tx.insert([entry])


def page(tx: Transaction, run_id: str | None, cursor: int, limit: int, *, newest_first: bool) -> list[Entry]:
    where, params = _of_run(run_id)
    if newest_first:
        return tx.all(Entry, f"{where} AND audit_id < ? ORDER BY audit_id DESC LIMIT ?", *params, cursor or ALL, limit)
    return tx.all(Entry, f"{where} AND audit_id > ? ORDER BY audit_id LIMIT ?", *params, cursor, limit)


def count(tx: Transaction, run_id: str | None) -> int:
    where, params = _of_run(run_id)
    return int(tx.value(f"SELECT COUNT(*) FROM audit WHERE {where}", *params))


def _of_run(run_id: str | None) -> tuple[str, list[str]]:
    return ("run_id = ?", [run_id]) if run_id else ("1 = 1", [])
