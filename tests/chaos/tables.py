"""The database as it was left, read without the product."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from types import SimpleNamespace


class Tables:
    def __init__(self, db):
        if db.startswith("postgresql://"):
            import psycopg

            with psycopg.connect(db, options="-c search_path=orch", autocommit=True) as connection:
                self._load(connection)
                self.damage = _postgres_damage(connection)
        else:
            with closing(sqlite3.connect(db)) as connection:
                self._load(connection)
                self.damage = [row for row in connection.execute("PRAGMA integrity_check") if row != ("ok",)]
                self.damage += connection.execute("PRAGMA foreign_key_check")

    def _load(self, connection):
        def rows(table):
            cursor = connection.execute(f"SELECT * FROM {table} ORDER BY 1")
            names = [column[0] for column in cursor.description]
            return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in cursor]

        self.runs = {run.run_id: run for run in rows("runs")}
        self.tasks = {(task.run_id, task.task_id): task for task in rows("tasks")}
        self.threads = {thread.thread_id: thread for thread in rows("threads")}
        self.questions = {question.question_id: question for question in rows("questions")}
        self.messages = rows("messages")
        self.landings = rows("landings")
        self.events = rows("events")
        self.attempts = grouped(self.threads.values(), "run_id", "task_id")


def _postgres_damage(connection):
    """Every index agrees with its table, if the server has amcheck."""
    import psycopg

    if not connection.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'amcheck'").fetchone():
        return []
    connection.execute("CREATE EXTENSION amcheck SCHEMA public")
    try:
        connection.execute(
            "SELECT public.bt_index_check(oid, true) FROM pg_class "
            "WHERE relkind = 'i' AND relnamespace = 'orch'::regnamespace"
        )
    except psycopg.Error as error:
        return [error]
    return []


def grouped(rows, *columns):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(getattr(row, column) for column in columns)].append(row)
    return groups
