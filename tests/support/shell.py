"""Runs the programs as real processes."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
BIN = Path(sys.executable).parent
PATIENCE = 60


def asset(program):
    return ROOT / "skills" / program / "assets" / program


class Shell:
    def __init__(self, folder, db):
        self.folder = folder
        self.db = str(db)
        self.env = {
            **os.environ,
            "ORCH_DB": self.db,
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "COLUMNS": "120",
        }
        self.started = []

    def start(self, line, *more, **how):
        how = {
            "cwd": self.folder,
            "env": self.env,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        } | how
        process = subprocess.Popen([*shlex.split(line), *more], start_new_session=True, **how)
        self.started.append(process)
        return process

    def run(self, line, *more, input=None, **how):
        process = self.start(line, *more, **({"stdin": subprocess.PIPE} if input is not None else {}) | how)
        stdout, stderr = process.communicate(input, timeout=PATIENCE)
        assert b"Traceback" not in (stderr or b""), stderr.decode()
        return subprocess.CompletedProcess(line, process.returncode, (stdout or b"").decode(), (stderr or b"").decode())

    def __call__(self, line, *more, **how):
        program, _, rest = line.partition(" ")
        finished = self.run(f"{program} --json {rest}", *more, **how)
        assert finished.returncode == 0, finished
        return json.loads(finished.stdout)["data"]

    def refused(self, code, status, line, *more, **how):
        program, _, rest = line.partition(" ")
        finished = self.run(f"{program} --json {rest}", *more, **how)
        error = json.loads(finished.stdout)["error"]
        assert (error["code"], finished.returncode) == (code, status), finished
        return error

    def task(self, task):
        return self(f"orch task show --run r --task {task}")

    def close(self):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.communicate()


def reply_of(process):
    stdout, stderr = process.communicate(timeout=PATIENCE)
    assert not stderr, stderr.decode()
    return json.loads(stdout)


def eventually(look):
    give_up = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return found


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def git(folder, *args):
    who = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgSign=false",
        "-c",
        "core.hooksPath=/dev/null",
    ]
    return subprocess.run(["git", "-C", folder, *who, *args], check=True, capture_output=True, text=True).stdout.strip()
