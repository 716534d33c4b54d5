"""Which events a reader has still to be shown.

A reader has a mark for each topic, and one for each topic of a task that it has waited on. A wait moves
only the marks of its own filter, so it never uses up other events.
"""

from orch_inbox.core.entities import events
from orch_inbox.core.txn import Txn
from orch_inbox.typing_lite import Data, Sequence

DEFAULT_TOPICS = (
    *(f"task_{verb}" for verb in ("ready", "blocked", "stale", "parked", "done", "failed")),
    *(f"{kind}:leader" for kind in events.ADDRESSED),
    *(f"run_{status}" for status in ("done", "failed", "cancelled")),
)
_PERISHABLE = {
    *(f"task_{verb}" for verb in ("ready", "blocked", "stale", "parked", "done", "failed", "skipped")),
    *(f"question_{verb}" for verb in ("asked", "expired", "expired:leader", "reopened")),
    *(f"run_{status}" for status in ("done", "failed")),
}
_CURRENT_VERSION = {
    "task": "SELECT version FROM tasks WHERE run_id = e.run_id AND task_id = e.task_id",
    "question": "SELECT version FROM questions WHERE question_id = e.question_id",
    "run": "SELECT version FROM runs WHERE run_id = e.run_id",
}
_NAMES_A_STATE = {*_PERISHABLE, "task_dispatched", "task_claimed", "task_cancelled", "run_cancelled"}


class Reader:
    def __init__(self, name: str, run_id: str, types: Sequence[str], task_id: str | None, after: int | None) -> None:
        self.name = name
        self._key = (run_id, name)
        self._run_id = run_id
        self._task_id = task_id
        self._after = after
        addressed = [f"{kind}:leader" for kind in types if kind in events.ADDRESSED]
        by_default = [topic for topic in DEFAULT_TOPICS if not (task_id and topic.startswith("run_"))]
        self._topics = list(dict.fromkeys((*types, *addressed))) or by_default
        subjects = ("run_", "task_") if task_id else ("run_",)
        self._names_its_target = all(topic in _NAMES_A_STATE and topic.startswith(subjects) for topic in self._topics)
        self._looked_to = 0  # nothing up to this event matches, so a long wait does not read it again

    def unshown(self, tx: Txn, limit: int) -> list[Data]:
        marks = self._marks(tx)
        found = [event for topic in self._topics for event in self._next(tx, topic, marks.get(topic, 0), limit)]
        found.sort(key=lambda event: event["event_id"])
        if not found:
            self._looked_to = events.latest_id(tx, self._run_id)
        return found[:limit]

    def target_reached(self, tx: Txn) -> list[Data]:
        """The event that brought about the very state that the wait names, shown before or not."""
        found = []
        for topic in self._topics if self._names_its_target else ():
            where, params = self._filter(topic)
            latest = f"SELECT * FROM events e WHERE {where} ORDER BY event_id DESC LIMIT 1"
            found += tx.rows(f"SELECT * FROM ({latest}) e WHERE {_stands(topic)}", *params)
        return found

    def mark(self, tx: Txn, event_id: int) -> None:
        sql = """
            INSERT INTO marks (run_id, reader, task_id, topic, event_id) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (run_id, reader, task_id, topic) DO UPDATE SET event_id = excluded.event_id
            WHERE marks.event_id < excluded.event_id"""
        tx.store.change(sql, [(*self._key, self._task_for(topic) or "", topic, event_id) for topic in self._topics])

    def _marks(self, tx: Txn) -> dict[str, int]:
        if self._after is not None:
            return dict.fromkeys(self._topics, self._after)
        sql = """
            SELECT topic, MAX(event_id) AS mark FROM marks
            WHERE run_id = ? AND reader = ? AND task_id IN ('', ?) GROUP BY topic"""
        return {row["topic"]: row["mark"] for row in tx.rows(sql, *self._key, self._task_id or "")}

    def _next(self, tx: Txn, topic: str, mark: int, limit: int) -> list[Data]:
        where, params = self._filter(topic)
        if self._after is None:
            where += """ AND event_id > COALESCE((SELECT m.event_id FROM marks m
                WHERE m.run_id = ? AND m.reader = ? AND m.task_id = e.task_id AND m.topic = e.topic), 0)"""
            params += self._key
            if topic in _PERISHABLE:
                where += f" AND {_stands(topic)}"
        sql = f"SELECT * FROM events e WHERE {where} AND event_id > ? ORDER BY event_id LIMIT ?"
        return tx.rows(sql, *params, max(mark, self._looked_to), limit)

    def _filter(self, topic: str) -> tuple[str, tuple[str, ...]]:
        if task_id := self._task_for(topic):  # the `|| ''` keeps the planner on the task's index
            return "run_id = ? AND task_id = ? AND topic || '' = ?", (self._run_id, task_id, topic)
        return "run_id = ? AND topic = ?", (self._run_id, topic)

    def _task_for(self, topic: str) -> str | None:
        return None if topic.startswith("run_") else self._task_id


def _stands(topic: str) -> str:
    return f"e.version = ({_CURRENT_VERSION[topic.partition('_')[0]]})"
