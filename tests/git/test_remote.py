"""A remote that is away or silent, and passwords in addresses."""

import json
import os
import socket

import pytest
from support.code import Run, add_remote, changes, clone
from support.credentials import leaks, password
from support.shell import eventually, git, is_running, reply_of

sqlite = pytest.mark.engine("sqlite")
WORK = {"new.txt": "work\n"}


class Remote:
    """A bare repository behind a script, which hangs up while `away` exists and says nothing while `silent` does."""

    def __init__(self, repo):
        self.path = add_remote(repo)
        self.away, self.silent, self._calls, self._script = (
            repo.parent / name for name in ("away", "silent", "calls", "serve.sh")
        )
        self._calls.touch()
        self._script.write_text(
            f"if [ -e {self.away} ] || [ -e {self.silent} ]; then echo $$ >> {self._calls}; fi\n"
            f"if [ -e {self.away} ]; then echo 'Connection refused' >&2; exit 255; fi\n"
            f"while [ -e {self.silent} ]; do sleep 0.1; done\n"
            'exec git "$@"\n'
        )
        self.serve(repo)

    def serve(self, checkout):
        git(checkout, "config", "remote.origin.receivepack", f"sh {self._script} receive-pack")
        git(checkout, "config", "remote.origin.uploadpack", f"sh {self._script} upload-pack")
        return checkout

    def unanswered(self):
        """The process id of each call that it did not serve."""
        return self._calls.read_text().split()


@pytest.fixture
def remote(repo):
    remote = Remote(repo)
    yield remote
    remote.silent.unlink(missing_ok=True)


def test_done_is_refused_while_the_remote_is_away_and_delivers_once_it_is_back(team, repo, remote):
    a = Run(team, "--remote", "origin").start("a")
    a.write(WORK)
    remote.away.touch()
    assert "Connection refused" in json.dumps(a.refused("unreachable_commits"))
    remote.away.unlink()
    assert a.delivers() == WORK
    assert changes(remote.path, a.branch) == WORK


@sqlite
@pytest.mark.parametrize("report", ["exit 0", pytest.param("inbox done --summary ok", marks=pytest.mark.slow)])
def test_a_loop_keeps_trying_and_fails_nothing(bare_shell, remote, tmp_path, report):
    run = Run(bare_shell, "--remote", "origin")
    run.add("a")
    loop = run.loop(f"echo run >> {tmp_path}/runs; echo work > new.txt; touch {remote.away}; {report}")
    eventually(lambda: len(remote.unanswered()) >= 3 or loop.poll() is not None)
    assert (loop.poll(), run.task("a")["status"]) == (None, "running")
    remote.away.unlink()
    [thread] = reply_of(loop)["data"]["threads"]
    assert (thread["status"], (tmp_path / "runs").read_text()) == ("done", "run\n")
    assert changes(remote.path, "orch/s/a-1") == WORK


@sqlite
@pytest.mark.slow
def test_a_loop_that_cannot_fetch_keeps_trying_too(bare_shell, remote):
    other = remote.serve(clone(remote.path, "other"))
    run = Run(bare_shell, "--remote", "origin")
    run.finish("a", WORK)
    run.add("b", "--after a")
    remote.away.touch()
    loop = run.loop("cp new.txt copy.txt", f"--drain --workspace {other}")
    eventually(lambda: len(remote.unanswered()) >= 2 or loop.poll() is not None)
    remote.away.unlink()
    reply = reply_of(loop)
    assert reply["ok"], reply
    assert (run.task("b")["status"], run.task("b")["attempt_no"]) == ("done", 1)


@sqlite
@pytest.mark.parametrize(
    "call", ["task add", *(pytest.param(call, marks=pytest.mark.slow) for call in ("done", "claim"))]
)
def test_a_call_to_a_silent_remote_gives_up_and_can_be_repeated(bare_shell, remote, call):
    other = remote.serve(clone(remote.path, "other"))
    run = Run(bare_shell, "--remote", "origin")
    line = "orch task add --run s --task a --execution-mode code --dispatch"
    if call != "task add":
        a = run.start("a")
        a.write(WORK)
        line = a.done_line
    if call == "claim":
        a.done()
        run.add("b", "--after a")
        line = f"inbox claim --agent w --workspace {other}"
    remote.silent.touch()
    bare_shell.refused("unreachable_commits", 1, line, env=bare_shell.env | {"ORCH_REMOTE_TIMEOUT": "1"})
    eventually(lambda: not any(map(is_running, remote.unanswered())))
    remote.silent.unlink()
    bare_shell(line)


@sqlite
def test_work_that_failed_while_the_remote_was_away_is_not_lost(team, remote):
    run = Run(team, "--remote", "origin")
    first = run.start("a")
    first.write(WORK)
    remote.away.touch()
    assert first.fail()["task"]["status"] == "failed"
    run.orch("cleanup")
    run.orch("retry --task a")
    second = run.claim()  # everything that it needs is in this checkout
    remote.away.unlink()
    assert second.delivers() == WORK


@sqlite
def test_a_branch_named_orch_on_both_sides_stops_no_result_from_travelling(team, repo, remote):
    other = clone(remote.path, "other")
    git(repo, "branch", "orch")
    git(repo, "push", "origin", "orch")
    run = Run(team, "--remote", "origin")
    run.finish("a", WORK)
    run.add("b", "--after a")
    b = run.claim("--workspace", other)
    b.write({"b.txt": "b"})
    b.done()
    assert changes(repo, run.orch("merge")["commit"]) == WORK | {"b.txt": "b"}


def every_name_and_byte(folder):
    return "".join(f"{path}\n{os.fsdecode(path.read_bytes()) if path.is_file() else ''}" for path in folder.rglob("*"))


@sqlite
def test_a_remote_with_a_password_is_refused_without_showing_it(shell, repo):
    secret = password()
    with socket.socket() as ours:  # nothing should connect, and nothing else can be at this address
        ours.bind(("127.0.0.1", 0))
        url = f"https://pat:{secret}@127.0.0.1:{ours.getsockname()[1]}/shop.git"
        line = f"orch run create --run s --remote {url}"
        error, for_people = shell.refused("invalid_input", 2, line), shell.run(line)
    assert "password" in f"{error['message']} {error['hint']}"
    assert not leaks(secret, f"{error} {for_people.stdout} {for_people.stderr} {every_name_and_byte(repo)}")
    assert [run["run_id"] for run in shell("orch run list")["runs"]] == ["r"]


@sqlite
@pytest.mark.parametrize(
    ("line", "address"),
    [
        ("orch init --db", "host={host} dbname=team password={secret}"),
        ("orch run create --db", "password = '{secret}' host = {host}"),
        ("orch db copy --to", "host={host} password={secret}"),
        ("inbox fetch --agent w", "host={host} user=orch password={secret}"),
    ],
    ids=["init", "spaces and quotes", "copy", "ORCH_DB"],
)
def test_a_database_in_libpqs_keyword_form_is_refused_without_showing_the_password(shell, tmp_path, line, address):
    secret = password()
    address = address.format(host=tmp_path / "socket", secret=secret)
    if line.startswith("inbox"):
        shell.env["ORCH_DB"], more = address, ()
    else:
        more = (address,)
    error, for_people = shell.refused("invalid_input", 2, line, *more), shell.run(line, *more)
    assert not leaks(secret, f"{error} {for_people.stdout} {for_people.stderr} {every_name_and_byte(tmp_path)}")
