"""A scratch repository, worked on through the built assets in a client's environment."""

import json
import subprocess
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

    def start(self, program: str, *arguments: str) -> subprocess.Popen[str]:
        end = arguments.index("--") if "--" in arguments else len(arguments)
        argv = [ROOT / "skills" / program / "assets" / program, *arguments[:end], "--json", *arguments[end:]]
        return subprocess.Popen(
            argv, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )


def reply_of(process: subprocess.Popen[str]) -> Json:
    with process:
        try:
            return json.loads(process.communicate(timeout=TIMEOUT)[0])
        finally:
            process.kill()


def _data(process: subprocess.Popen[str]) -> Json:
    reply = reply_of(process)
    assert reply["ok"], reply
    return reply["data"]
