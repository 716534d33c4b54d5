"""One transaction: typed rows in and out, checked changes of status, and the events that it leaves."""

import os

from orch_inbox.core.kinds import Topic
from orch_inbox.core.records import Event
from orch_inbox.core.row import R, Record, Row
from orch_inbox.core.states import TaskStatus
from orch_inbox.errors import OrchError, invalid
from orch_inbox.store.base import Store
from orch_inbox.typing_lite import Any, Data, Iterator, Literal, Sequence

ALL = 2**62
"""As a limit: every row."""

_CHUNK = 500


class Transaction:
    def __init__(self, store: Store, now: int, actor: str, via: str) -> None:
        self.store = store
        self.now = now
        self.actor = actor
        self.via = via
        # Written once, just before the commit, so that a change to 100,000 tasks is a few statements.
        self.events: list[Event] = []
        self.count_changes: dict[str, dict[TaskStatus, int]] = {}

    def rows(self, sql: str, *params: Any) -> list[Data]:
        return self.store.query(sql, params)

    def value(self, sql: str, *params: Any) -> Any:
        return next((value for row in self.rows(sql, *params) for value in row.values()), None)

    def rows_for(self, sql: str, keys: Sequence[Any], *params: Any) -> Iterator[Data]:
        """Run `sql`, whose parameters end with `IN ({})`, for any number of `keys`."""
        for start in range(0, len(keys), _CHUNK):
            chunk = keys[start : start + _CHUNK]
            yield from self.rows(sql.format(_placeholders(chunk)), *params, *chunk)

    def select(self, kind: type[R], sql: str, *params: Any) -> list[R]:
        return [kind.read(row) for row in self.rows(sql, *params)]

    def all(self, kind: type[R], where: str, *params: Any) -> list[R]:
        return self.select(kind, f"SELECT * FROM {kind.TABLE} WHERE {where}", *params)

    def first(self, kind: type[R], where: str, *params: Any) -> R | None:
        return next(iter(self.all(kind, f"{where} LIMIT 1", *params)), None)

    def get(self, kind: type[R], key: object) -> R:
        """Read a row that existed a moment ago. Only the deletion of its run can have taken it."""
        for row in self.all(kind, f"{kind.KEY} = ?", key):
            return row
        raise OrchError("not_found", f"{key} is gone: its run was deleted", "orch run list")

    def get_all(self, kind: type[R], keys: Sequence[Any]) -> list[R]:
        sql = f"SELECT * FROM {kind.TABLE} WHERE {kind.KEY} IN ({{}}) ORDER BY {kind.KEY}"
        return [kind.read(row) for row in self.rows_for(sql, sorted(keys))]

    def find(self, kind: type[R], given: str) -> R | None:
        """Look a row up by its id, or by the start of a generated id."""
        if exact := self.first(kind, f"{kind.KEY} = ?", given):
            return exact
        if not _is_generated(given):
            return None
        near = self.all(
            kind, f"{kind.KEY} > ? AND {kind.KEY} < ? AND length({kind.KEY}) = 36 LIMIT 2", given, given + "g"
        )
        matches = [row for row in near if _is_generated(getattr(row, kind.KEY))]
        if len(matches) > 1:
            raise invalid(f"{given} is the start of more than one id", "Give more of the id.")
        return next(iter(matches), None)

    def execute(self, sql: str, *params: Any) -> int:
        return self.store.change(sql, [params])

    def insert(self, rows: Sequence[Row]) -> None:
        """Store new rows of one table, each made with the same fields."""
        if rows:
            sql, defaults = _insertion(rows[0])
            self.store.change(sql, [(*vars(row).values(), *defaults) for row in rows])

    def create(self, row: R) -> R:
        """Store a new row, and return it with its generated key."""
        sql, defaults = _insertion(row)
        return self.select(type(row), f"{sql} RETURNING *", *vars(row).values(), *defaults)[0]

    def save(self, record: Record[Any]) -> None:
        self.save_all([record])

    def save_all(self, records: Sequence[Record[Any]]) -> None:
        """Store the fields that were assigned to. Each row must still have the status that it was read with."""
        by_columns: dict[tuple[str, ...], list[tuple[Any, ...]]] = {}
        for record in records:
            if before := record.take_changes():
                was, fields = before.get("status", record.status), vars(record)
                if "status" in before and record.status not in record.TRANSITIONS[was]:
                    raise OrchError("internal", f"{record.TABLE} cannot go from {was} to {record.status}")
                values = (*map(fields.__getitem__, before), fields[record.KEY], was)
                by_columns.setdefault(tuple(before), []).append(values)
        for columns, rows in by_columns.items():
            table, key = records[0].TABLE, records[0].KEY
            sql = f"UPDATE {table} SET {' = ?, '.join(columns)} = ? WHERE {key} = ? AND status = ?"
            if self.store.change(sql, rows) != len(rows):
                raise OrchError("internal", f"a row of {table} changed under its transaction")

    def emit(
        self,
        topic: Topic,
        run_id: str | None,
        summary: str | None = None,
        task_id: str | None = None,
        thread_id: str | None = None,
        question_id: str | None = None,
        version: int | None = None,
    ) -> None:
        self.events.append(
            Event(
                ordinal=0,
                topic=topic,
                run_id=run_id,
                at=self.now,
                actor=self.actor,
                task_id=task_id,
                thread_id=thread_id,
                question_id=question_id,
                version=version,
                summary=summary,
            )
        )

    def count(self, run_id: str, status: TaskStatus, change: int) -> None:
        changes = self.count_changes.setdefault(run_id, {})
        changes[status] = changes.get(status, 0) + change


def new_id(prefix: Literal["run", "thr", "qst"]) -> str:
    return f"{prefix}_{os.urandom(16).hex()}"


def _insertion(row: Row) -> tuple[str, list[Any]]:
    """The statement, and the values of the fields that were left to their defaults."""
    defaults = {name: value for name, value in row.defaults().items() if name not in vars(row)}
    columns = [*vars(row), *defaults]
    return f"INSERT INTO {row.TABLE} ({', '.join(columns)}) VALUES ({_placeholders(columns)})", [*defaults.values()]


def _placeholders(values: Sequence[Any]) -> str:
    return ", ".join("?" * len(values))


def _is_generated(name: str) -> bool:
    return name[:4] in ("run_", "thr_", "qst_") and len(name) > 4 and not name[4:].strip("0123456789abcdef")
