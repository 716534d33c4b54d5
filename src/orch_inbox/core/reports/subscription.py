"""Which events a reader has still to be shown.

A reader has a mark for each topic, and one for each topic of a task that it has waited on. A wait moves
only the marks of its own filter, so it never uses up other events.
"""

from orch_inbox.core.kinds import EventType, Topic
from orch_inbox.core.records import Event
from orch_inbox.core.tables import events
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Sequence

_RUN_ENDS: tuple[Topic, ...] = ("run_done", "run_failed", "run_cancelled")
_OF_THE_RUN: tuple[Topic, ...] = ("run_created", "run_paused", "run_resumed", "base_taken_in", *_RUN_ENDS)
_RUN_NEWS: tuple[Topic, ...] = ("run_paused", *_RUN_ENDS)
_TASK_NEWS: tuple[Topic, ...] = ("task_ready", "task_blocked", "task_stale", "task_parked", "task_done", "task_failed")
_QUESTION_NEWS: tuple[Topic, ...] = (
    "question_asked",
    "question_expired",
    "question_expired:leader",
    "question_reopened",
)
_TASK_STATES: tuple[Topic, ...] = (*_TASK_NEWS, "task_skipped", "task_dispatched", "task_claimed", "task_cancelled")

_PERISHABLE: tuple[Topic, ...] = (*_TASK_NEWS, "task_skipped", *_QUESTION_NEWS, "run_done", "run_failed")
"""These are left out once what they tell of has moved on."""

_CURRENT_VERSION: dict[Topic, str] = {
    **dict.fromkeys(_TASK_STATES, "SELECT version FROM tasks WHERE run_id = e.run_id AND task_id = e.task_id"),
    **dict.fromkeys(_QUESTION_NEWS, "SELECT version FROM questions WHERE question_id = e.question_id"),
    **dict.fromkeys(_RUN_ENDS, "SELECT version FROM runs WHERE run_id = e.run_id"),
}


class Subscription:
    def __init__(
        self, name: str, run_id: str, types: Sequence[EventType], task_id: str | None, after: int | None
    ) -> None:
        self.name = name
        self._key = (run_id, name)
        self._run_id = run_id
        self._task_id = task_id
        self._after = after
        named: list[Topic] = [*types, *(events.TO_THE_LEADER.get(kind, kind) for kind in types)]
        by_default = [*_TASK_NEWS, *events.TO_THE_LEADER.values(), *(() if task_id else _RUN_NEWS)]
        self._topics = list(dict.fromkeys(named)) or by_default
        states = (*_RUN_ENDS, *_TASK_STATES) if task_id else _RUN_ENDS
        self._names_its_target = all(topic in states for topic in self._topics)
        self._looked_to = 0  # nothing up to this event matches, so a long wait does not read it again

    def unshown(self, tx: Transaction, limit: int) -> list[Event]:
        marks = self._marks(tx)
        found = [event for topic in self._topics for event in self._next(tx, topic, marks.get(topic, 0), limit)]
        found.sort(key=lambda event: event.event_id)
        if not found:
            self._looked_to = events.latest_id(tx, self._run_id)
        return found[:limit]

    def target_reached(self, tx: Transaction) -> list[Event]:
        """The event that brought about the very state that the wait names, shown before or not."""
        found = []
        for topic in self._topics if self._names_its_target else ():
            where, params = self._filter(topic)
            latest = f"SELECT * FROM events e WHERE {where} ORDER BY event_id DESC LIMIT 1"
            found += tx.select(Event, f"SELECT * FROM ({latest}) e WHERE {_stands(topic)}", *params)
        return found

    def mark(self, tx: Transaction, event_id: int) -> None:
        sql = """
            INSERT INTO marks (run_id, reader, task_id, topic, event_id) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (run_id, reader, task_id, topic) DO UPDATE SET event_id = excluded.event_id
            WHERE marks.event_id < excluded.event_id"""
        tx.store.change(sql, [(*self._key, self._task_for(topic) or "", topic, event_id) for topic in self._topics])

    def _marks(self, tx: Transaction) -> dict[str, int]:
        if self._after is not None:
            return dict.fromkeys(self._topics, self._after)
        sql = """
            SELECT topic, MAX(event_id) AS mark FROM marks
            WHERE run_id = ? AND reader = ? AND task_id IN ('', ?) GROUP BY topic"""
        return {row["topic"]: row["mark"] for row in tx.rows(sql, *self._key, self._task_id or "")}

    def _next(self, tx: Transaction, topic: Topic, mark: int, limit: int) -> list[Event]:
        where, params = self._filter(topic)
        if self._after is None:
            where += """ AND event_id > COALESCE((SELECT m.event_id FROM marks m
                WHERE m.run_id = ? AND m.reader = ? AND m.task_id = e.task_id AND m.topic = e.topic), 0)"""
            params += self._key
            if topic in _PERISHABLE:
                where += f" AND {_stands(topic)}"
        sql = f"SELECT * FROM events e WHERE {where} AND event_id > ? ORDER BY event_id LIMIT ?"
        return tx.select(Event, sql, *params, max(mark, self._looked_to), limit)

    def _filter(self, topic: Topic) -> tuple[str, tuple[str, ...]]:
        if task_id := self._task_for(topic):  # the `|| ''` keeps the planner on the task's index
            return "run_id = ? AND task_id = ? AND topic || '' = ?", (self._run_id, task_id, topic)
        return "run_id = ? AND topic = ?", (self._run_id, topic)

    def _task_for(self, topic: Topic) -> str | None:
        return None if topic in _OF_THE_RUN else self._task_id


def _stands(topic: Topic) -> str:
    return f"e.version = ({_CURRENT_VERSION[topic]})"
