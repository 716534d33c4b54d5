"""A database as its administrator sees it, past the programs."""

import subprocess
from contextlib import closing
from pathlib import Path

import apsw
import psycopg

from support.shell import PATIENCE, eventually


def from_outside(db):
    return SqliteFile(db) if isinstance(db, Path) else PostgresSchema(db)


class SqliteFile:
    def __init__(self, path):
        self._path = path

    def exists(self):
        return self._path.exists()

    def format(self):
        return self._run("PRAGMA user_version")[0][0]

    def set_format(self, number):
        self._run(f"PRAGMA user_version = {number}")

    def delete(self):
        """With its folder, which is moved first so that nobody can add a file to it half way."""
        aside = self._path.parent.rename(self._path.parent.with_name("deleted"))
        subprocess.run(["rm", "-rf", aside], check=True)

    def rows(self):
        tables = self._run("SELECT name FROM sqlite_schema WHERE type = 'table'")
        return {name: set(self._run(f'SELECT * FROM "{name}"')) for (name,) in tables}

    def layout(self):
        parts = self._run("SELECT type, tbl_name, name, IIF(type = 'table', '', IFNULL(sql, '')) FROM sqlite_schema")
        columns = self._run("""
            SELECT t.name, c.name, c.type, c."notnull", c.pk FROM sqlite_schema t, pragma_table_xinfo(t.name) c
            WHERE t.type = 'table'""")
        return {*columns, *((*names, "".join(sql.replace('"', "").split())) for *names, sql in parts)}

    def _run(self, sql):
        with closing(apsw.Connection(str(self._path), flags=apsw.SQLITE_OPEN_READWRITE)) as connection:
            connection.set_busy_timeout(PATIENCE * 1000)
            return connection.execute(sql).fetchall()


class PostgresSchema:
    def __init__(self, url):
        self._url = url

    def exists(self):
        return bool(self._run("SELECT 1 FROM pg_namespace WHERE nspname = 'orch'"))

    def format(self):
        [(comment,)] = self._run("SELECT obj_description('orch'::regnamespace, 'pg_namespace')")
        return int(comment.removeprefix("orch-inbox format "))

    def set_format(self, number):
        """Under the writers' lock, as a newer release would."""
        self._run(f"SELECT pg_advisory_xact_lock(1330791240); COMMENT ON SCHEMA orch IS 'orch-inbox format {number}'")

    def delete(self):
        """It gives way to a transaction that is under way, since the two could deadlock."""

        def dropped():
            try:
                self._run("SET lock_timeout = '50ms'; DROP SCHEMA orch CASCADE")
            except psycopg.errors.LockNotAvailable:
                return False
            return True

        eventually(dropped)

    def rows(self):
        with psycopg.connect(self._url) as connection:
            tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'orch'").fetchall()
            return {name: set(connection.execute(f'SELECT t::text FROM orch."{name}" t')) for (name,) in tables}

    def layout(self):
        columns = self._run("""
            SELECT table_name, column_name, data_type, is_nullable, collation_name, is_identity
            FROM information_schema.columns WHERE table_schema = 'orch'""")
        return {*columns, *self._run("SELECT indexdef FROM pg_indexes WHERE schemaname = 'orch'")}

    def _run(self, sql):
        with psycopg.connect(self._url) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None
