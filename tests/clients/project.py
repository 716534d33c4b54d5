"""A scratch repository, worked on through the built assets in a client's environment."""

import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from clients.model import Json
from clients.programs import ROOT, Client, run_script

TIMEOUT = 90


class Project:
    def __init__(self, folder: Path, client: Client, cache: Path) -> None:
        run_script("build", "--if-stale")
        self.folder = folder
        self.client = client
        self.env = client.env | {"ORCH_CACHE": str(cache)}
        folder.mkdir()
        (folder / "README").write_text("A scratch project.\n")
        self.git("init", "--quiet")
        self.git("add", "README")
        self.git("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Start")
        self.orch("run", "create", "--run", "r", "--goal", "Greet the world")

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.folder, env=self.env, text=True).strip()

    def orch(self, *arguments: str) -> Json:
        return _data(self.start("orch", *arguments))

    def inbox(self, *arguments: str) -> Json:
        return _data(self.start("inbox", *arguments))

    def add_code_task(self, *options: str, task: str = "greet") -> None:
        what = ("--task", task, "--body", "Write hello.txt.", "--execution-mode", "code")
        self.orch("task", "add", "--run", "r", *what, "--dispatch", *options)

    def start_loop(self, *options: str) -> subprocess.Popen[str]:
        return self.start("inbox", "work", "--agent", "bot", "--client", self.client.name, *options)

    def work_once(self, *options: str) -> Json:
        """The thread as it ended."""
        (thread,) = _data(self.start_loop("--once", *options))["threads"]
        return thread

    def turns_that_met_an_outage(self) -> list[tuple[int, int]]:
        return self._query("SELECT started_at, ended_at FROM executions WHERE ending = 'outage' ORDER BY started_at")

    def is_running_a_command(self) -> bool:
        return bool(self._query("SELECT 1 FROM threads WHERE keeper = 'loop'"))

    def _query(self, sql: str) -> list[tuple[int, int]]:
        with closing(sqlite3.connect(self.folder / ".orch/coord.db", timeout=TIMEOUT)) as database:
            return database.execute(sql).fetchall()

    def kill_its_client(self, loop: subprocess.Popen[str]) -> None:
        """The loop's one child leads the client's process group."""
        [child] = [
            pid for file in Path(f"/proc/{loop.pid}/task").glob("*/children") for pid in file.read_text().split()
        ]
        os.killpg(int(child), signal.SIGKILL)

    def without(self, program: str) -> Path:
        """A folder with all of the system's programs but that one."""
        (folder := self.folder.with_name("programs")).mkdir()
        for path in Path("/usr/bin").iterdir():
            if path.name != program:
                (folder / path.name).symlink_to(path)
        return folder

    def start(self, program: str, *arguments: str) -> subprocess.Popen[str]:
        end = arguments.index("--") if "--" in arguments else len(arguments)
        argv = [ROOT / "skills" / program / "assets" / program, *arguments[:end], "--json", *arguments[end:]]
        return subprocess.Popen(
            argv, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )


def reply_of(process: subprocess.Popen[str], timeout: float = TIMEOUT) -> Json:
    with process:
        try:
            return json.loads(process.communicate(timeout=timeout)[0])
        finally:
            process.kill()


def _data(process: subprocess.Popen[str]) -> Json:
    reply = reply_of(process)
    assert reply["ok"], reply
    return reply["data"]
