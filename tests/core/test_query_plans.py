"""No everyday command reads a whole table or a run's whole history, so none slows down as history grows."""

import re

import apsw
import pytest

from orch_inbox.store.sqlite import SqliteStore

# Steps that read all of something, or all of a run's part of it. Each is a regular expression for the whole step.
SCANS = (
    r"SCAN .*",
    r"SEARCH \w+",  # a MIN or MAX, which reads every row unless it is of the rowid
    r"SEARCH .* AUTOMATIC .*",
    r"SEARCH .*\((ANY\(|\w+[<>]).*",  # a range with no key before it, such as one of rowids
    r"SEARCH .*\(run_id=\?( AND \w+[<>]\?)*\)",
)
# The steps among those that stay small, whatever the statement.
SMALL_STEPS = (
    r"SCAN (CONSTANT ROW|\d+ CONSTANT ROWS|home|outages|sqlite_schema|pragma_.*)",
    r"SEARCH (runs|run_specs|\w+ USING INDEX sqlite_autoindex_runs_1) .*\(run_id=\?\)",
    r".* INDEX (queue|queue_by_assignee|queue_by_age|tasks_unreconciled)\b.*",  # live rows only
    r".* INDEX (threads_due|questions_due|setbacks_by_run|runs_restricted)\b.*",
    r".*\((question_id|thread_id|run_id)>\? AND \1<\?\)",  # the prefix of an id
)
# Statements that stop early, each with the one step that it may take for that.
STOP_EARLY = {
    r"SELECT MAX\(id\) FROM tasks": r"SEARCH tasks",
    r".*\(SELECT MAX\(seq\) FROM runs\).*": r"SEARCH runs",
    r"SELECT MAX\(event_id\) FROM events WHERE run_id = \?": r".* INDEX events_by_run .*",
    r".* FROM events WHERE run_id = \? AND event_id > \? ORDER BY event_id LIMIT \?": r".* INDEX events_by_run .*",
    r".* FROM tasks WHERE run_id = \? AND id > \? ORDER BY id LIMIT \?": r".* INDEX tasks_in_order .*",
    r".*\.finished_at > \? .* LIMIT 1": r".* INDEX threads_finished .*",
}
# Statements that may sort what they have found, because it is little.
MAY_SORT = (
    r".* FROM marks WHERE run_id = \? AND reader = \? .*",
    r".* FROM questions WHERE status = 'open' .*",
    r".* FROM (messages|questions) WHERE (thread_id|task) = \? .*",
    r"WITH RECURSIVE (above|below) .*",
)


@pytest.fixture
def db(folder):
    return folder / "coord.db"


def matches(text, patterns):
    return any(re.fullmatch(pattern, text) for pattern in patterns)


def slow_steps(sql, steps):
    allowed = [*SMALL_STEPS, *(step for statement, step in STOP_EARLY.items() if re.fullmatch(statement, sql))]
    # A subquery's rows are judged by its own steps. Its name excuses one scan, as a table inside may have it too.
    unread = [f"SCAN {step.split()[1]}" for step in steps if step.startswith(("CO-ROUTINE ", "MATERIALIZE "))]
    unread *= 2 if "RECURSIVE STEP" in steps else 1
    for step in steps:
        if step in unread:
            unread.remove(step)
        elif matches(step, SCANS) and not matches(step, allowed):
            yield step
    yield from (step for step in steps if "TEMP B-TREE" in step and not matches(sql, MAY_SORT))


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
        " ".join(sql.split()): [step[3] for step in connection.execute(f"EXPLAIN QUERY PLAN {sql}", params)]
        for sql, params in statements.items()
        if not sql.startswith(("PRAGMA", "BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE"))
    }
    assert len(plans) > 60
    assert [f"{step}: {sql}" for sql, steps in plans.items() for step in slow_steps(sql, steps)] == []
