"""A team on three machines that share only PostgreSQL, over TCP, and a bare git remote.

A machine is a network and a mount namespace. Neither has a name or a link to the host, so each goes, with its
interfaces and its files, when its last process does.
"""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support.postgres import PASSWORD, Postgres
from support.shell import PATIENCE, ROOT, Shell, eventually, git, reply_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.geteuid() != 0, reason="creating network namespaces needs root"),
    pytest.mark.skipif(
        not all(map(shutil.which, ("ip", "unshare", "nsenter"))), reason="needs Linux's ip, unshare and nsenter"
    ),
]

ASSETS = [
    str(Path(os.environ.get(f"{name.upper()}_SKILL_PATH") or ROOT / "skills" / name, "assets").resolve())
    for name in ("orch", "inbox")
]
NETWORK = "192.0.2"  # reserved for examples
URL = f"postgresql://orch@{NETWORK}.1/postgres"
PLAN = {"a": "", "b": "", "c": "a b", "d": "a b", "e": "c d"}
# It waits at a gate, then records whose work it found. `one` reports by itself; `two` leaves that to its loop.
WORKER = """
echo "$ORCH_TASK" >> "$HOME/ran"
until [ -e "$HOME/go-$ORCH_TASK" ]; do sleep 0.05; done
found=$(find . -name '?.txt' | sort | xargs -r cut -d ' ' -f 1)
echo "$ORCH_TASK-by-$ORCH_AGENT" $found > "$ORCH_TASK.txt"
touch "$HOME/wrote-$ORCH_TASK"
[ "$ORCH_AGENT" = two ] || inbox done --summary Written
"""
# Each task adds its name to the end of the same file, and keeps the others' if it is sent back.
LANDER = """
echo "$ORCH_TASK" >> "$HOME/ran"
until [ -e "$HOME/go" ]; do sleep 0.05; done
case $ORCH_TASK in *.review-*) exec inbox done --verdict approve --summary Fine ;; esac
{ grep -v -e '^[<=>]' -e "^$ORCH_TASK$" app.txt; echo "$ORCH_TASK"; } > new; mv new app.txt
"""


class Machine(Shell):
    """Its folder is a file system that only it has mounted. The test looks in through `disk`."""

    def __init__(self, folder):
        folder.mkdir()
        super().__init__(folder, URL)
        self.env |= {"HOME": str(folder), "PGPASSWORD": PASSWORD, "PATH": ":".join([*ASSETS, os.environ["PATH"]])}
        hold = ["unshare", "--net", "--mount", "sh", "-c", 'mount -t tmpfs disk "$0" && echo up && exec cat', folder]
        self._holder = subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline() == b"up\n", "this root may not create namespaces"
        self.pid = self._holder.pid
        self.disk = Path(f"/proc/{self.pid}/root{folder}")

    def start(self, line, *more, **how):
        enter = f"nsenter --target {self.pid} --net --mount env -C '{self.folder}'"
        return super().start(f"{enter} {line}", *more, cwd="/", **how)

    def __call__(self, line):
        return reply_of(self.start(line, "--json"))["data"]

    def sh(self, script):
        finished = self.run("sh -ec", script)
        assert finished.returncode == 0, finished
        return finished.stdout.strip()

    def ran(self):
        return (self.disk / "ran").read_text().split() if (self.disk / "ran").exists() else []

    def close(self):
        super().close()
        self._holder.communicate(timeout=PATIENCE)


class ServerOn(Postgres):
    def __init__(self, machine):
        super().__init__(f"-c listen_addresses={NETWORK}.1", auth="scram-sha-256")
        self._machine = machine

    def control(self, action, *more, **how):
        with _network_of(self._machine):
            super().control(action, *more, **how)
        if action == "init":
            (self.folder / "data" / "pg_hba.conf").write_text(f"host all orch {NETWORK}.0/24 scram-sha-256\n")


@contextmanager
def _network_of(machine):
    def enter(namespace):
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0

    with open("/proc/thread-self/ns/net") as ours, open(f"/proc/{machine.pid}/ns/net") as theirs:
        enter(theirs)
        try:
            yield
        finally:
            enter(ours)


@pytest.fixture
def site(repo, tmp_path):
    """The server, and three machines with a clone each. Each has a cable to the server, and no route to another."""
    git(tmp_path, "clone", "--bare", str(repo), "remote.git")
    with ExitStack() as stack:
        machines = []
        for name in ("host", "leader", "one", "two"):
            machines.append(Machine(tmp_path / name))
            stack.callback(machines[-1].close)
        host, *team = machines
        host.sh(f"ip link set lo up; ip address add {NETWORK}.1/32 dev lo")
        server = stack.enter_context(ServerOn(host))
        for number, machine in enumerate(team, 2):
            host.sh(f"""
                ip link add name to{number} type veth peer name eth0 netns {machine.pid}
                ip address add {NETWORK}.1 peer {NETWORK}.{number} dev to{number}
                ip link set to{number} up""")
            machine.sh(f"""
                ip address add {NETWORK}.{number} peer {NETWORK}.1 dev eth0
                ip link set eth0 up
                mount -t tmpfs hidden '{server.folder}'
                mount -t tmpfs hidden '{repo}'
                git clone --quiet '{tmp_path}/remote.git' checkout""")
            machine.folder /= "checkout"
        yield server, *team


def test_a_run_is_finished_and_merged_across_machines_while_the_server_restarts(site):
    server, leader, *workers = site
    for machine in (leader, *workers):
        assert machine.sh('cd "$HOME/.."; echo */checkout') == f"{machine.disk.name}/checkout"

    def each_holds_one_of(tasks):
        eventually(lambda: sorted(task for worker in workers for task in worker.ran()[-1:]) == list(tasks))

    def release(tasks):
        for worker in workers:
            for task in tasks:
                (worker.disk / f"go-{task}").touch()

    leader.sh("echo Unpushed > base.md; git add .; git -c user.name=L -c user.email=l@example.com commit -qm Base")
    leader("orch run create --run r --remote origin")
    for task, upstream in PLAN.items():
        after = "".join(f" --after {other}" for other in upstream.split())
        leader(f"orch task add --run r --task {task} --execution-mode code --dispatch{after}")
    waiter = leader.start("orch wait --run r --for run_done --timeout forever --json")
    loops = [
        worker.start(f"inbox work --agent {worker.disk.name} --workspace . --drain --json -- sh -c", WORKER)
        for worker in workers
    ]

    # A crash: both commands finish while there is no server to report to.
    each_holds_one_of("ab")
    server.control("stop", "--mode", "immediate")
    release("ab")
    eventually(lambda: all(any(worker.disk.glob("wrote-*")) for worker in workers))
    leader.refused("storage", 4, "orch status")
    server.control("start")

    # An orderly restart, which races with the reports and the last claim.
    each_holds_one_of("cd")
    release("cde")
    server.control("restart", "--mode", "fast")

    assert [reply_of(loop)["data"]["counts"] for loop in loops] == [{"done": len(w.ran())} for w in workers]
    assert [event["type"] for event in reply_of(waiter)["data"]["events"]] == ["run_done"]
    assert sorted(task for worker in workers for task in worker.ran()) == list(PLAN)

    branch = leader("orch merge --run r")["branch"]
    signed = {task: f"{task}-by-{worker.disk.name}" for worker in workers for task in worker.ran()}
    for task, found in {"a": "", "b": "", "c": "ab", "d": "ab", "e": "abcd"}.items():
        assert leader.sh(f"git show {branch}:{task}.txt").split() == [signed[each] for each in task + found]
    assert leader.sh(f"git show {branch}:base.md") == "Unpushed"
    leader("orch doctor")
    for worker in workers:
        worker("orch cleanup --run r")
        assert len(worker.sh("git worktree list").splitlines()) == 1


def test_workers_on_two_machines_land_on_one_branch(site, tmp_path):
    _, leader, *workers = site
    leader.sh("""orch run create --run r --land --remote origin --check "! grep '^<' app.txt" --review critic""")
    for task in PLAN:
        leader(f"orch task add --run r --task {task} --dispatch")
    leader.sh("echo Later > base.md; git add .; git -c user.name=L -c user.email=l@example.com commit -qm Later")
    loops = [
        worker.start(
            f"inbox work --agent {worker.disk.name} --role critic --workspace . --drain --json -- sh -c", LANDER
        )
        for worker in workers
    ]
    eventually(lambda: all(worker.ran() for worker in workers))
    for worker in workers:
        (worker.disk / "go").touch()
    assert all(reply_of(loop)["ok"] for loop in loops)
    assert "task_returned" in [event["type"] for event in leader("orch events --run r --limit 0")["events"]]
    assert sorted(git(tmp_path / "remote.git", "show", "orch/r/result:app.txt").split()[3:]) == list(PLAN)
    merged = leader("orch merge --run r")
    assert leader.sh("git merge -q --ff-only orch/r/result; git rev-parse HEAD") == merged["commit"]
    assert git(tmp_path / "remote.git", "rev-parse", "orch/r/result") == merged["commit"]
