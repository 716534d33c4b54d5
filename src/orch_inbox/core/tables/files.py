"""The files that each done task has changed."""

from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Sequence

_LONGEST = 500  # PostgreSQL cannot index much more


def add(tx: Transaction, task: int, paths: Sequence[str]) -> None:
    sql = "INSERT INTO files (task, path) VALUES (?, ?) ON CONFLICT DO NOTHING"
    tx.store.change(sql, [(task, path[:_LONGEST]) for path in paths])


def of_task(tx: Transaction, task: int, limit: int) -> list[str]:
    return [row["path"] for row in tx.rows("SELECT path FROM files WHERE task = ? ORDER BY path LIMIT ?", task, limit)]


def tasks_that_changed(tx: Transaction, path: str) -> dict[int, str]:
    """For each, that file, or one of those in that folder."""
    sql = "SELECT task, path FROM files WHERE path = ? OR (path > ? AND path < ?)"
    return {row["task"]: row["path"] for row in tx.rows(sql, path, f"{path}/", f"{path}0")}
