"""The log of what happened, in one order."""

from orch_inbox.core.kinds import EventType, Topic
from orch_inbox.core.records import Event
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import get_args

TYPES: tuple[EventType, ...] = get_args(EventType)

TO_THE_LEADER: dict[EventType, Topic] = {
    "message": "message:leader",
    "question_answered": "question_answered:leader",
    "question_expired": "question_expired:leader",
}


def write(tx: Transaction) -> None:
    """Store the transaction's events. Each is numbered within its run, so a page's total needs no count."""
    by_run: dict[str | None, list[Event]] = {}
    for event in tx.events:
        by_run.setdefault(event.run_id, []).append(event)
    for run_id, events in by_run.items():
        sql = "UPDATE runs SET event_count = event_count + ? WHERE run_id = ? RETURNING event_count"
        last = tx.value(sql, len(events), run_id) or len(events)
        for ordinal, event in enumerate(events, last - len(events) + 1):
            event.ordinal = ordinal
    tx.insert(tx.events)


def after(tx: Transaction, run_id: str, event_id: int, limit: int) -> list[Event]:
    return tx.all(Event, "run_id = ? AND event_id > ? ORDER BY event_id LIMIT ?", run_id, event_id, limit)


def latest(tx: Transaction, run_id: str, count: int) -> list[Event]:
    return tx.all(Event, "run_id = ? ORDER BY event_id DESC LIMIT ?", run_id, count)[::-1]


def latest_id(tx: Transaction, run_id: str) -> int:
    return int(tx.value("SELECT MAX(event_id) FROM events WHERE run_id = ?", run_id) or 0)
