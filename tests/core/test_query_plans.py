"""No everyday command reads a whole table, so none slows down as history grows."""

import apsw
import pytest

from orch_inbox.store.sqlite import SqliteStore

SMALL = ("CONSTANT ROW", "pragma_", "sqlite_schema", "above", "below", "SCAN e")
LIVE_ONLY = ("INDEX queue", "INDEX threads_due")


@pytest.fixture
def db(folder):
    return folder / "coord.db"


def test_everyday_commands_search_indexes(team, monkeypatch):
    statements = {}
    query, change = SqliteStore.query, SqliteStore.change
    monkeypatch.setattr(
        SqliteStore,
        "query",
        lambda self, sql, params=(): statements.setdefault(sql, tuple(params)) * 0 or query(self, sql, params),
    )
    monkeypatch.setattr(
        SqliteStore,
        "change",
        lambda self, sql, rows: (rows and statements.setdefault(sql, tuple(rows[0])) * 0) or change(self, sql, rows),
    )

    thread = team.start("a", "--max-attempts 2")
    team.add("b", "--after a --gate Go?")
    team.add("c", "--after b")
    team.add("d", "--dispatch --to x")
    question = team(f"inbox ask --agent w --thread {thread} --prompt Q")["question"]["question_id"]
    team("orch question list")
    team.wait()
    team(f"orch question answer {question[:10]} --answer A")
    team(f"inbox wait --agent w --thread {thread}")
    team.fail(thread)
    team("inbox fetch --agent w --role '*' --run r")
    team.done(team.claim("w", "--role tester --run r"))
    team.wait("--task a --for task_done")
    team.wait("--task a --for task_done")
    team.passes("2d")
    team.refused("needs_leader", "orch wait --run r --for run_done")
    for line in (
        "status",
        "reconcile --run r",
        "events --run r",
        "status --status done",
        "retry --run r --task a --force",
        "cancel --run r --task a",
    ):
        team(f"orch {line}")
    team.show(thread)
    monkeypatch.undo()

    connection = apsw.Connection(team.db)
    plans = {
        sql: [step[3] for step in connection.execute(f"EXPLAIN QUERY PLAN {sql}", params)]
        for sql, params in statements.items()
        if not sql.startswith(("PRAGMA", "BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE"))
    }
    assert len(plans) > 60
    scans = {
        sql: step
        for sql, steps in plans.items()
        for step in steps
        if step.startswith("SCAN") and not any(name in step for name in SMALL + LIVE_ONLY)
    }
    assert scans == {}
    # A search by run alone is a scan of that run's history.
    by_run = {
        sql: step
        for sql, steps in plans.items()
        for step in steps
        if step.endswith("(run_id=?)") and " runs " not in step
    }
    assert [
        step
        for sql, step in by_run.items()
        if not any(name in step for name in ("run_specs", "unreconciled", "queue_by_age")) and "MAX(" not in sql
    ] == []
