"""The log of what happened, in one order.

An event's topic is its type, with `:leader` added when it is addressed to the leader.
"""

from orch_inbox.clock import iso
from orch_inbox.core.txn import Txn
from orch_inbox.typing_lite import Data

_BY_SUBJECT = {
    "task": (
        "added ready dispatched claimed progress blocked resumed stale parked retried done failed skipped cancelled"
    ),
    "question": "asked answered expired reopened withdrawn",
    "answer": "refused",
    "run": "created done failed cancelled",
}
TYPES = (*(f"{subject}_{verb}" for subject, verbs in _BY_SUBJECT.items() for verb in verbs.split()), "message")
ADDRESSED = ("message", "question_answered", "question_expired")


def write(tx: Txn) -> None:
    """Store the transaction's events. Each is numbered within its run, so a page's total needs no count."""
    by_run: dict[str | None, list[Data]] = {}
    for event in tx.events:
        by_run.setdefault(event["run_id"], []).append(event)
    for run_id, events in by_run.items():
        sql = "UPDATE runs SET event_count = event_count + ? WHERE run_id = ? RETURNING event_count"
        last = tx.value(sql, len(events), run_id) or len(events)
        for ordinal, event in enumerate(events, last - len(events) + 1):
            event["ordinal"] = ordinal
    tx.insert("events", tx.events)


def after(tx: Txn, run_id: str, event_id: int, limit: int) -> list[Data]:
    return tx.rows(
        "SELECT * FROM events WHERE run_id = ? AND event_id > ? ORDER BY event_id LIMIT ?", run_id, event_id, limit
    )


def latest(tx: Txn, run_id: str, count: int) -> list[Data]:
    return tx.rows("SELECT * FROM events WHERE run_id = ? ORDER BY event_id DESC LIMIT ?", run_id, count)[::-1]


def latest_id(tx: Txn, run_id: str) -> int:
    return int(tx.value("SELECT MAX(event_id) FROM events WHERE run_id = ?", run_id) or 0)


def view(event: Data) -> Data:
    return {
        "event_id": event["event_id"],
        "type": event["topic"].partition(":")[0],
        "at": iso(event["at"]),
        **{name: event[name] for name in ("actor", "run_id", "task_id", "thread_id", "summary")},
        **({"question_id": event["question_id"]} if event["question_id"] else {}),
    }
