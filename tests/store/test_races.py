"""Real processes, all at once."""

import shutil
import signal
from collections import Counter

import pytest
from support.shell import asset, eventually, reply_of

RACERS = 32


def race(shell, line):
    program, _, rest = line.partition(" ")
    racers = [shell.start(f"{asset(program)} --json {rest.format(n=n)}") for n in range(RACERS)]
    return Counter(reply.get("error", {}).get("code", "ok") for reply in map(reply_of, racers))


def test_first_inits_all_succeed_and_no_write_is_lost(bare_shell):
    assert race(bare_shell, "inbox init") == race(bare_shell, "orch run create --run r") == {"ok": RACERS}
    assert (
        race(bare_shell, "orch task add --run r --task t{n} --dispatch")
        == race(bare_shell, "inbox claim --agent w{n}")
        == {"ok": RACERS}
    )
    assert len({task["claimed_by"] for task in bare_shell("orch status")["tasks"]}) == RACERS
    bare_shell("orch doctor")


def test_a_thread_and_a_question_each_have_one_winner(shell):
    thread = shell("orch task add --run r --task a --dispatch")["task"]["thread_id"]
    claim = f"inbox claim --agent w --thread {thread}"
    assert race(shell, claim) == {"ok": 1, "already_claimed": RACERS - 1}
    question = shell(f"inbox ask --agent w --thread {thread} --prompt Q")["question"]["question_id"]
    assert race(shell, f"orch question answer {question} --answer {{n}}") == {"ok": 1, "not_open": RACERS - 1}
    assert race(shell, claim) == {"ok": 1, "already_claimed": RACERS - 1}


def test_waiters_wake_for_a_commit_and_for_what_falls_due(shell):
    worker = shell.start("inbox claim --agent w --wait --lease 0.2 --json")
    leader = shell.start("orch wait --run r --for task_stale --json")
    shell("orch task add --run r --task a --dispatch")
    assert reply_of(worker)["data"]["thread"]["task_id"] == "a"
    assert [event["type"] for event in reply_of(leader)["data"]["events"]] == ["task_stale"]


@pytest.mark.engine("sqlite")
def test_the_file_alone_holds_everything_once_commands_have_ended(bare_shell, folder):
    shell = bare_shell
    shell.env["ORCH_DB"] = str(folder / "coord.db")
    shell("orch run create --run r")
    waiter = shell.start("orch wait --run r --for run_done --timeout forever --reader x --json")
    eventually((folder / "coord.db-bell").exists)
    race(shell, "orch task add --run r --task t{n}")
    waiter.send_signal(signal.SIGTERM)
    assert reply_of(waiter)["error"]["code"] == "interrupted"
    assert [path.name for path in folder.iterdir() if path.name != ".orch"] == ["coord.db"]
    shutil.copy(folder / "coord.db", folder / "copy.db")
    assert shell("orch status --db copy.db")["page"]["total"] == RACERS


def test_a_wait_whose_reply_cannot_be_written_loses_nothing(shell):
    shell("orch task add --run r --task a")
    with open("/dev/full", "wb") as full:
        assert shell.run("orch wait --run r --json", stdout=full).returncode == 4
    assert [event["type"] for event in shell("orch wait --run r")["events"]] == ["task_ready"]
