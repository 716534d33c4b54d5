"""Code tasks as a leader and a worker see them, and what git holds afterwards."""

import os
import subprocess
from functools import cache
from pathlib import Path

from support.shell import BIN, ROOT, git, reply_of

CODE = "--execution-mode code --dispatch"
MARKERS = f"{'<' * 7} HEAD\nours\n{'=' * 7}\ntheirs\n{'>' * 7} {'5e' * 20}\n"


class Run:
    """A run that starts from the repository as it is now. `cli` is a `Team` or a `Shell`."""

    def __init__(self, cli, *flags, name="s"):
        self.cli, self.name = cli, name
        cli(f"orch run create --run {name}", *map(str, flags))

    def orch(self, line, *more):
        return self.cli(f"orch {line}", *more, "--run", self.name)

    def add(self, task, flags="", *more, mode="code"):
        self.orch(f"task add --task {task} --execution-mode {mode} --dispatch {flags}", *more)

    def claim(self, *more):
        return Attempt(self.cli, self.cli(f"inbox claim --agent w --run {self.name}", *map(str, more)))

    def start(self, task, flags="", *more, mode="code"):
        self.add(task, flags, *more, mode=mode)
        return self.claim()

    def finish(self, task, files, flags="", *more):
        attempt = self.start(task, flags, *more)
        attempt.write(files)
        attempt.done()
        return attempt

    def retry(self, task, flags=""):
        self.orch(f"retry --task {task} {flags}")
        return self.claim()

    def task(self, task):
        return self.orch(f"task show --task {task}")["task"]

    def loop(self, script, flags="--drain"):
        return self.cli.start(f"inbox work --agent w --json --run {self.name} {flags} -- sh -c", script)

    def work(self, script, flags="--drain"):
        """The threads that a loop went through."""
        reply = reply_of(self.loop(script, flags))
        assert reply["ok"], reply
        return reply["data"]["threads"]


class Attempt:
    def __init__(self, cli, claimed):
        self.cli = cli
        self.thread, self.brief = claimed["thread"]["thread_id"], claimed["brief"]
        self.folder, self.branch = Path(claimed["workspace"]["path"]), claimed["workspace"]["branch"]
        self.done_line = f"inbox done --agent w --thread {self.thread} --summary ok"
        self.result = None

    def write(self, files):
        write(self.folder, files)

    def read(self, name):
        return (self.folder / name).read_text()

    def git(self, *args):
        return git(self.folder, *args)

    def commit(self, files, message="Work"):
        return commit(self.folder, files, message)

    def stop_on_conflict(self, *args):
        try:
            self.git(*args)
        except subprocess.CalledProcessError:
            assert self.git("ls-files", "--unmerged")
        else:
            raise AssertionError(f"git {args[0]} met no conflict")

    def done(self, *flags):
        reply = self.cli(self.done_line, *flags)
        assert reply["task"]["status"] == "done", reply
        self.result = reply["thread"].get("commit")
        return reply

    def delivers(self):
        """What a `done` with nothing left out and no concern changes, compared with main."""
        reply = self.done()
        assert (reply.get("left_out", []), reply["task"]["concerns"]) == ([], [])
        return changes(self.folder, self.result)

    def fail(self):
        return self.cli(f"inbox fail --agent w --thread {self.thread} --summary broke")

    def refused(self, code):
        """`done` exits 1 with a hint, and the thread stays the worker's."""
        reply, status = self.cli.call(self.done_line)
        assert (reply["ok"], status) == (False, 1), reply
        assert (reply["error"]["code"], bool(reply["error"]["hint"])) == (code, True), reply
        thread = self.cli.show(self.thread)["thread"]
        assert (thread["status"], thread["claimed_by"]) == ("claimed", "w"), thread
        return reply["error"]

    def not_delivered(self, cause):
        """The files that the refusal names."""
        details = self.refused("not_delivered")["details"]
        assert details["cause"] == cause, details
        return details["files"]


def write(folder, files):
    """None deletes a file."""
    for name, text in files.items():
        if text is None:
            (folder / name).unlink()
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(os.fsencode(text))


def commit(folder, files, message="More"):
    write(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def raw_git(folder, *args, input=None):
    """With hooks, and with the output as it is."""
    finished = subprocess.run(["git", "-C", folder, *args], input=input, capture_output=True)
    assert finished.returncode == 0, finished
    return finished.stdout


def entries(repo, revision):
    """The mode and the content of each path. A submodule's content is its commit."""
    listed = [
        line.split(b"\t", 1) for line in raw_git(repo, "ls-tree", "-rz", "--full-tree", revision).split(b"\0")[:-1]
    ]
    rows = [(os.fsdecode(path), *about.decode().split()) for about, path in listed]
    wanted = "".join(f"{name}\n" for _, _, kind, name in rows if kind == "blob")
    stream, found = raw_git(repo, "cat-file", "--batch=%(objectsize)", input=wanted.encode()), {}
    for path, mode, kind, name in rows:
        if kind == "blob":
            size, _, stream = stream.partition(b"\n")
            found[path], stream = (mode, os.fsdecode(stream[: int(size)])), stream[int(size) + 1 :]
        else:
            found[path] = mode, name
    return found


def changes(repo, revision, since="main"):
    """The content of each path that differs, or None if it is gone."""
    old, new = entries(repo, since), entries(repo, revision)
    return {path: new[path][1] if path in new else None for path in old | new if old.get(path) != new.get(path)}


def history(repo, *revisions):
    """Every commit and file that can be reached from the revisions, as one text."""
    names = raw_git(repo, "rev-list", "--objects", "--no-object-names", *revisions)
    return os.fsdecode(raw_git(repo, "cat-file", "--batch", input=names))


def every_object(repo):
    return os.fsdecode(raw_git(repo, "cat-file", "--batch", "--batch-all-objects"))


def add_remote(repo):
    """A bare repository beside the checkout, which knows it as origin."""
    remote = repo.parent / "remote.git"
    git(repo.parent, "init", "--bare", "--initial-branch", "main", str(remote))
    git(repo, "remote", "add", "origin", remote.as_uri())
    raw_git(repo, "push", "origin", "main")
    return remote


def clone(remote, name, *flags):
    raw_git(remote.parent, "clone", *flags, remote.as_uri(), name)
    return remote.parent / name


def export(team, monkeypatch, **variables):
    """For the programs, which run in this process, and for whatever they start."""
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
        monkeypatch.setitem(team.env, name, str(value))


def use_tool(team, monkeypatch, tool):
    _install(tool)
    export(team, monkeypatch, PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}")


@cache
def _install(tool):
    subprocess.run([ROOT / "scripts/install-tool", tool], check=True)
