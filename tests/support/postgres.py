"""A real PostgreSQL server in a temporary folder. It listens only on a socket in there."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import quote

ROOT = Path(__file__).parent.parent.parent
PASSWORD = "s3cret/pass@word"


class Postgres:
    def __init__(self, options="", auth="trust"):
        subprocess.run([ROOT / "scripts/install-tool", "pg_ctl"], check=True)
        self.folder = Path(tempfile.mkdtemp(prefix="orch-pg-"))
        self._options = f"-k {self.folder} -c listen_addresses='' -c max_connections=300 {options}"
        self._auth = auth
        self._who = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        self._program = shutil.copy(ROOT / ".venv/bin/pg_ctl", self.folder)
        if self._who:
            shutil.chown(self.folder, "nobody")

    def __enter__(self):
        self.control(
            "init",
            "-o",
            f"--no-sync -U orch -E UTF8 --no-locale --pwfile {self.folder}/password --auth {self._auth}",
        )
        self.control("start")
        return self

    def __exit__(self, *error):
        self.control("stop", "--mode", "immediate", check=False)
        shutil.rmtree(self.folder)

    def control(self, action, *more, check=True):
        running = ["--log", self.folder / "log", "-o", self._options] if action in ("start", "restart") else []
        command = [self._program, action, "--silent", "--wait", "--pgdata", self.folder / "data", *running, *more]
        subprocess.run(command, cwd=self.folder, check=check, stdout=subprocess.DEVNULL, **self._who)

    def url(self, name, login="orch"):
        return f"postgresql://{login}@/{name}?host={quote(str(self.folder))}"

    def emptied(self):
        """The server's one database, as new. That is much quicker than making another."""
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            others = "backend_type = 'client backend' AND pid <> pg_backend_pid()"
            connection.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
            connection.execute("DROP SCHEMA IF EXISTS orch CASCADE")
        return self.url("postgres")

    def new_database(self):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := 'd' + uuid.uuid4().hex)}")
        return self.url(name)
