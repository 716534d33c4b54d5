"""`inbox work`, as a real process with real commands."""

import os
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from support.shell import eventually, git, is_running, reply_of
from support.terminal import Terminal

WORK = "inbox work --agent w --json"


def work(shell, script, flags="--drain"):
    return reply_of(shell.start(f"{WORK} {flags} -- sh -c", script))


def pid_in(path):
    return int(eventually(lambda: path.exists() and path.read_text()))


@pytest.mark.parametrize(
    ("script", "status", "reason", "said"),
    [
        ("cat >/dev/null; echo fine", "done", None, "fine"),
        ("echo oops >&2; exit 3", "failed", "exit", "exited 3.\noops"),
        ("echo STATUS: DONE; exit 1", "failed", "exit", "exited 1"),
        ("kill -9 $$", "failed", "exit", "signal 9"),
        ("echo STATUS: DONE; echo no key; echo '**STATUS: BLOCKED**'; echo bye", "failed", "blocked", "no key"),
        ("echo STATUS: BLOCKED; yes | head -c 3000000", "failed", "blocked", "y"),
        ("inbox done --summary mine; exit 1", "done", None, "mine"),
        ("inbox fail --summary mine; echo STATUS: DONE", "failed", "reported", "mine"),
        ("touch broken", "failed", "check_failed", "test ! -e broken"),
    ],
)
def test_outcomes(shell, script, status, reason, said):
    shell("orch task add --run r --task a --dispatch --check 'test ! -e broken'")
    [thread] = work(shell, script)["data"]["threads"]
    assert (thread["status"], thread["reason"]) == (status, reason)
    assert said in thread["summary"]
    assert Path(shell(f"inbox show --thread {thread['thread_id']}")["thread"]["log"]).exists()


def test_the_command_gets_the_brief_its_model_and_may_raise_concerns(shell, folder):
    shell("orch task add --run r --task a --dispatch --tier heavy --body 'Do the thing'")
    work(
        shell,
        'cat > brief; echo "$ORCH_RUN $ORCH_TASK $ORCH_AGENT $ORCH_MODEL"; echo STATUS: DONE_WITH_CONCERNS',
        "--once --model heavy=big",
    )
    assert "Do the thing" in (folder / "brief").read_text()
    assert shell.task("a")["task"]["concerns"] == ["r a w big"]


def test_jobs_run_side_by_side_and_the_loop_commits_what_they_report(shell, repo, tmp_path):
    for task in "ab":
        shell(f"orch task add --run r --task {task} --dispatch --execution-mode code")
    meet = f"touch {tmp_path}/$ORCH_TASK; until [ -e {tmp_path}/a ] && [ -e {tmp_path}/b ]; do sleep 0.02; done"
    # With no git on its PATH, the command could not have committed by itself.
    script = (
        f"{meet}; echo x > $ORCH_TASK.txt; PATH=${{PATH%%:*}} inbox done --summary ok --json > {tmp_path}/$ORCH_TASK"
    )
    assert work(shell, script, "--drain --jobs 2")["data"]["counts"] == {"done": 2}
    assert '"status":"done"' in (tmp_path / "a").read_text()
    assert git(repo, "show", "orch/r/b-1:b.txt") == "x"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_the_loop_hands_its_task_back(shell, repo, tmp_path, number):
    shell("orch task add --run r --task a --dispatch --execution-mode code")
    script = f"echo x > half.txt; sleep 300 & echo $! > {tmp_path}/pid; wait"
    loop = shell.start(f"{WORK} -- sh -c", script, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    child = pid_in(tmp_path / "pid")
    loop.send_signal(number)
    assert reply_of(loop)["error"]["code"] == "interrupted"
    eventually(lambda: not is_running(child))
    assert work(shell, "test -e half.txt")["data"]["counts"] == {"done": 1}
    assert [attempt["reason"] for attempt in shell.task("a")["attempts"]] == ["released", None]


@pytest.mark.parametrize("stage", ["adding", "setup", "working", "checking", "committing"])
def test_sigkill_at_any_stage_loses_no_edit_and_leaves_no_process(bare_shell, repo, tmp_path, stage):
    shell, mark = bare_shell, tmp_path / "pid"

    def stall(here):
        return (
            f"[ -e {mark} ] || {{ echo $$ > {mark}; exec sleep {2 if here in ('adding', 'committing') else 300}; }}"
            if here == stage
            else ":"
        )

    (tmp_path / "bin").mkdir()
    real = shutil.which("git")
    (tmp_path / "bin/git").write_text(
        f'#!/bin/sh\n{real} "$@" || exit\n'
        f'case "$*" in *"worktree add"*) {stall("adding")} ;; *commit-tree*) {stall("committing")} ;; esac\n'
    )
    (tmp_path / "bin/git").chmod(0o755)
    shell.env["PATH"] = f"{tmp_path}/bin:{shell.env['PATH']}"
    shell("orch run create --run r --setup", stall("setup"))
    shell("orch task add --run r --task a --dispatch --execution-mode code --check", stall("checking"))
    script = f"echo edit >> edits.txt; {stall('working')}"
    loop = shell.start(f"{WORK} --lease 1 -- sh -c", script)
    stalled = pid_in(mark)
    loop.kill()
    eventually(lambda: not is_running(stalled))
    work(shell, script)
    edits = git(repo, "show", shell("orch merge --run r")["branch"] + ":edits.txt").split()
    assert edits == ["edit"] * (1 if stage in ("adding", "setup") else 2)
    assert shell("orch cleanup --run r")["kept"] == []


def test_after_a_third_death_the_task_is_left_stale(shell):
    shell("orch task add --run r --task a --dispatch")
    for _ in range(3):
        assert shell.start(f"{WORK} --lease 0.3 -- sh -c 'kill -9 $PPID'").wait(60) == -signal.SIGKILL
    [item] = eventually(lambda: shell("orch status")["attention"])
    assert (item["kind"], shell.task("a")["task"]["attempt_no"]) == ("stale", 3)


@pytest.mark.parametrize("ending", ["cancel", "time limit"])
def test_the_end_of_the_thread_stops_the_command(shell, tmp_path, ending):
    shell("orch task add --run r --task a --dispatch" + " --time-limit 2" * (ending == "time limit"))
    loop = shell.start(f"{WORK} --drain -- sh -c", f"echo $$ > {tmp_path}/pid; trap '' TERM; sleep 300")
    child = pid_in(tmp_path / "pid")
    if ending == "cancel":
        shell("orch cancel --run r")
    assert reply_of(loop)["ok"]
    assert not is_running(child)


def test_the_lease_is_kept_through_a_long_command_and_a_long_check(shell):
    shell("orch task add --run r --task a --dispatch --check 'sleep 2.5'")
    watcher = shell.start("orch wait --run r --for run_done --json")
    work(shell, "sleep 2.5", "--drain --lease 1")
    assert reply_of(watcher)["ok"]
    assert shell.task("a")["task"]["attempt_no"] == 1


def test_a_command_that_cannot_start_stops_the_loop_and_fails_nothing(shell):
    for task in "ab":
        shell(f"orch task add --run r --task {task} --dispatch")
    assert "no-such-tool" in shell.refused("cannot_start", 4, "inbox work --agent w -- no-such-tool")["message"]
    assert "no-such-tool" in work(shell, "no-such-tool")["error"]["message"]
    assert shell("orch status")["counts"]["dispatched"] == 2


def test_a_command_that_exits_on_its_question_is_run_again_with_the_answer(shell, folder):
    shell("orch task add --run r --task a --dispatch")
    script = "echo run >> runs; grep -q 'A (leader): blue' || inbox ask --prompt Colour?"
    assert work(shell, script, "--once")["data"]["counts"] == {"suspended": 1}
    shell(f"orch question answer {shell('orch question list')['questions'][0]['question_id']} --answer blue")
    assert work(shell, script, "--drain --jobs 3")["data"]["counts"] == {"done": 1}
    assert ((folder / "runs").read_text().split(), shell.task("a")["task"]["attempt_no"]) == (["run", "run"], 1)


def test_an_answer_that_came_just_before_the_exit_is_not_lost(shell, folder):
    shell("orch task add --run r --task a --dispatch")
    answer = "orch question answer $(inbox ask --prompt Q --json | grep -o 'qst_[0-9a-f]*') --answer blue"
    assert work(shell, f"echo run >> runs; grep -q ': blue' || {answer}")["data"]["counts"] == {"done": 1}
    assert (folder / "runs").read_text().split() == ["run", "run"]


def test_a_command_that_waits_for_its_answer_is_not_started_twice(shell, folder):
    shell("orch task add --run r --task a --dispatch")
    line = f"{WORK} --drain --jobs 2 -- sh -c {shlex.quote('echo run >> runs; inbox ask --prompt Q --wait')}"
    loops = [shell.start(line) for _ in range(2)]
    [question] = eventually(lambda: shell("orch question list")["questions"])
    shell(f"orch question answer {question['question_id']} --answer A")
    assert all(reply_of(loop)["ok"] for loop in loops)
    assert (folder / "runs").read_text().split() == ["run"]


def test_people_see_each_claim_and_outcome_and_live_progress(shell, tmp_path):
    shell("orch task add --run r --task a --dispatch --title 'Write [it]'")
    os.mkfifo(tmp_path / "go")
    terminal = Terminal(shell, "inbox work --agent w --drain -- cat", str(tmp_path / "go"))
    terminal.expect("0:00:0")
    (tmp_path / "go").write_text("written")
    assert terminal.end() == 0
    assert "claimed   r/a  Write [it]" in terminal.text
    assert "done      r/a  written" in terminal.text


def test_one_task_that_exits_127_does_not_stop_every_loop(shell):
    for task in "abc":
        shell(f"orch task add --run r --task {task} --dispatch")
    script = "[ $ORCH_TASK = b ] || no-such-tool"
    assert work(shell, script)["error"]["code"] == "cannot_start"
    assert work(shell, script)["data"]["counts"] == {"done": 1, "failed": 2}


def test_an_idle_loop_says_which_question_it_waits_for(shell):
    shell("orch task add --run r --task a --dispatch --gate Deploy?")
    assert b"r/a  Waits for the human" in shell.start("inbox work --agent w --drain -- true").stdout.readline()
