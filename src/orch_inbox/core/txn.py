"""One transaction: typed rows in and out, checked changes of status, and the events that it leaves."""

import os

from orch_inbox.core.records import Record
from orch_inbox.errors import OrchError, invalid
from orch_inbox.store.base import Store
from orch_inbox.typing_lite import Any, Data, Iterator, Sequence, TypeVar

R = TypeVar("R", bound=Record)
_CHUNK = 500


class Txn:
    def __init__(self, store: Store, now: int, actor: str, via: str) -> None:
        self.store = store
        self.now = now
        self.actor = actor
        self.via = via
        self.next_due = now  # when the passing of time alone will next change something
        # Written once, just before the commit, so that a change to 100,000 tasks is a few statements.
        self.events: list[Data] = []
        self.count_changes: dict[str, dict[str, int]] = {}

    def rows(self, sql: str, *params: Any) -> list[Data]:
        return self.store.query(sql, params)

    def column(self, sql: str, *params: Any) -> list[Any]:
        return [next(iter(row.values())) for row in self.rows(sql, *params)]

    def value(self, sql: str, *params: Any) -> Any:
        return next(iter(self.column(sql, *params)), None)

    def rows_for(self, sql: str, keys: Sequence[Any], *params: Any) -> Iterator[Data]:
        """`sql` ends its parameters with `IN ({})`, which takes any number of `keys`."""
        for start in range(0, len(keys), _CHUNK):
            chunk = keys[start : start + _CHUNK]
            yield from self.rows(sql.format(placeholders(chunk)), *params, *chunk)

    def all(self, kind: type[R], where: str, *params: Any) -> list[R]:
        return [kind(row) for row in self.rows(f"SELECT * FROM {kind.TABLE} WHERE {where}", *params)]

    def first(self, kind: type[R], where: str, *params: Any) -> R | None:
        return next(iter(self.all(kind, f"{where} LIMIT 1", *params)), None)

    def get(self, kind: type[R], key: Any) -> R:
        """A row that is known to exist."""
        return self.all(kind, f"{kind.KEY} = ?", key)[0]

    def get_all(self, kind: type[R], keys: Sequence[Any]) -> list[R]:
        sql = f"SELECT * FROM {kind.TABLE} WHERE {kind.KEY} IN ({{}}) ORDER BY {kind.KEY}"
        return [kind(row) for row in self.rows_for(sql, sorted(keys))]

    def find(self, kind: type[R], given: str) -> R | None:
        """By its id, or by a unique prefix of a generated id."""
        if exact := self.first(kind, f"{kind.KEY} = ?", given):
            return exact
        if not _is_generated(given):
            return None
        near = self.all(
            kind, f"{kind.KEY} > ? AND {kind.KEY} < ? AND length({kind.KEY}) = 36 LIMIT 2", given, given + "g"
        )
        matches = [record for record in near if _is_generated(getattr(record, kind.KEY))]
        if len(matches) > 1:
            raise invalid(f"{given} is the start of more than one id", "Give more of the id.")
        return next(iter(matches), None)

    def execute(self, sql: str, *params: Any) -> int:
        return self.store.change(sql, [params])

    def insert(self, table: str, rows: Sequence[Data]) -> None:
        """All rows have the same keys, in the same order."""
        if rows:
            sql = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({placeholders(rows[0])})"
            self.store.change(sql, [tuple(row.values()) for row in rows])

    def create(self, kind: type[R], /, **row: Any) -> R:
        sql = f"INSERT INTO {kind.TABLE} ({', '.join(row)}) VALUES ({placeholders(row)}) RETURNING *"
        return kind(self.rows(sql, *row.values())[0])

    def update(self, record: Record, **changes: Any) -> None:
        self.update_all([(record, changes)])

    def update_all(self, updates: Sequence[tuple[Record, Data]]) -> None:
        """Set the same columns on rows of one table. Each must still have the status that it was read with."""
        if not updates:
            return
        kind, columns = type(updates[0][0]), updates[0][1]
        rows = []
        for record, changes in updates:
            if "status" in changes and changes["status"] not in kind.TRANSITIONS[record.status]:
                raise OrchError("internal", f"{kind.TABLE} cannot go from {record.status} to {changes['status']}")
            rows.append((*changes.values(), getattr(record, kind.KEY), record.status))
            vars(record).update(changes)
        sql = f"UPDATE {kind.TABLE} SET {' = ?, '.join(columns)} = ? WHERE {kind.KEY} = ? AND status = ?"
        if self.store.change(sql, rows) != len(rows):
            raise OrchError("internal", f"a row of {kind.TABLE} changed under its transaction")

    def emit(
        self,
        topic: str,
        run_id: str | None,
        summary: str | None = None,
        task_id: str | None = None,
        thread_id: str | None = None,
        question_id: str | None = None,
        version: int | None = None,
    ) -> None:
        """`version` is that of the task, question or run just after the event."""
        self.events.append(
            {
                "topic": topic,
                "run_id": run_id,
                "at": self.now,
                "actor": self.actor,
                "task_id": task_id,
                "thread_id": thread_id,
                "question_id": question_id,
                "version": version,
                "summary": summary,
            }
        )

    def count(self, run_id: str, status: str, change: int) -> None:
        changes = self.count_changes.setdefault(run_id, {})
        changes[status] = changes.get(status, 0) + change


def placeholders(values: Sequence[Any] | Data) -> str:
    return ", ".join("?" * len(values))


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(16).hex()}"


def _is_generated(name: str) -> bool:
    return name[:4] in ("run_", "thr_", "qst_") and len(name) > 4 and not name[4:].strip("0123456789abcdef")
