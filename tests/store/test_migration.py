"""A database that the real 0.1.0 left in the middle of its work, opened by this version."""

import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import psycopg
import pytest
from chaos.locks import SqliteLocks
from support.databases import from_outside
from support.releases import Release, differences
from support.shell import PATIENCE, Shell, eventually, git, reply_of
from support.tool_server import ToolServer

FORMAT = 2
CODE = "--execution-mode code --dispatch"
OUTPUTS = r"^- `(.*)` exists\.$"
REVIEWERS = ["review-quality", "review-security", "review-threat"]
AFTER_THE_REVIEWERS = ["review", "e2e", "doc", "deploy"]


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return Release("0.1.0", tmp_path_factory.mktemp("release"))


@pytest.fixture
def old(release, folder, db):
    shell = release.shell(folder, db)
    yield shell
    shell.close()


@pytest.fixture
def new(bare_shell):
    return bare_shell


@pytest.fixture
def database(db):
    return from_outside(db)


def shown(shell, lines):
    """The replies, but for briefs, whose wording is free to change."""
    return {line: shell(line) | {"brief": None} for line in lines}


def bodies(reply):
    return [message["body"] for message in reply["messages"]]


def test_a_run_with_attempts_in_every_state_shows_the_same_and_is_merged_with_every_edit(old, new, repo, database):
    old("orch run create --run r --goal 'Ship it'")
    threads = {}
    for task in ("live", "asking", "answered", "failed"):
        old(f"orch task add --run r --task {task} {CODE}")
        claimed = old(f"inbox claim --agent {task}")
        threads[task] = claimed["thread"]["thread_id"]
        Path(claimed["workspace"]["path"], f"{task}.txt").write_text(task)
    on = {task: f"--agent {task} --thread {thread}" for task, thread in threads.items()}
    old("orch send --run r --task live --body Read")
    assert bodies(old(f"inbox progress {on['live']}")) == ["Read"]
    old("orch send --run r --task live --body Unread")
    old(f"inbox ask {on['asking']} --prompt Size?")
    question = old(f"inbox ask {on['answered']} --prompt Shape?")["question"]["question_id"]
    old(f"orch question answer {question} --answer round")
    old(f"inbox fail {on['failed']} --summary broke")
    threads["suspended"] = old(f"orch task add --run r --task suspended {CODE}")["task"]["thread_id"]
    script = "echo run >> suspended.txt; grep -q blue || inbox ask --prompt Colour?"
    assert old("inbox work --agent bot --once -- sh -c", script)["counts"] == {"suspended": 1}
    old(f"orch task add --run r --task last {CODE} " + " ".join(f"--after {task}" for task in threads))
    assert old("orch wait --run r --for task_failed,task_added")["events"]
    lines = ["orch status --run r", "orch run show --run r", "orch question list --all", "orch audit"]
    lines += ["orch events --run r --limit 0", *(f"inbox show --thread {thread}" for thread in threads.values())]
    before = shown(old, lines)
    assert database.format() == 1

    assert differences(shown(new, lines), before) == []
    new.refused("timeout", 3, "orch wait --run r --for task_failed,task_added --timeout 0")
    assert [bodies(new(f"inbox progress {on['live']}")) for _ in range(2)] == [["Unread"], []]
    assert new(f"inbox wait {on['answered']} --timeout 0")["question"]["answer"] == "round"
    new.refused("timeout", 3, f"inbox wait {on['answered']} --timeout 0")
    for question in new("orch question list")["questions"]:
        new(f"orch question answer {question['question_id']} --answer blue")
    assert new(f"inbox wait {on['asking']} --timeout 0")["question"]["answer"] == "blue"
    for task in ("live", "asking", "answered"):
        new(f"inbox done {on[task]} --summary ok")
    [resumed] = new("inbox work --agent bot --once -- sh -c", script)["threads"]
    assert (resumed["thread_id"], resumed["status"]) == (threads["suspended"], "done")
    new("orch retry --run r --task failed")
    assert new("inbox work --agent bot --drain -- sh -c 'echo again >> $ORCH_TASK.txt'")["counts"] == {"done": 2}
    result = new("orch merge --run r")["branch"]
    assert {task: git(repo, "show", f"{result}:{task}.txt") for task in (*threads, "last")} == {
        "live": "live",
        "asking": "asking",
        "answered": "answered",
        "failed": "failedagain",
        "suspended": "run\nrun",
        "last": "again",
    }
    assert new("orch cleanup --run r")["kept"] == []
    assert len(git(repo, "worktree", "list").splitlines()) == 1
    assert new("orch doctor")["format"] == database.format() == FORMAT
    old.refused("newer_database", 4, "orch status")


def claim(shell):
    return shell("inbox claim --agent w --role '*' --run p")


def finish(shell, claimed):
    """Do a task of the pipeline by making its outputs."""
    workspace = Path(claimed["workspace"]["path"])
    for name in re.findall(OUTPUTS, claimed["brief"], re.MULTILINE):
        path = workspace / (name + "file" * name.endswith("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("text")
    if claimed["thread"]["task_id"] == "deploy":
        git(workspace, "add", "--all")
        git(workspace, "commit", "-m", "Done")
    shell(f"inbox done --agent w --thread {claimed['thread']['thread_id']} --summary ok")


def finish_in_turn(shell, tasks):
    """Returns the briefs."""
    briefs = {}
    for task in tasks:
        claimed = claim(shell)
        assert claimed["thread"]["task_id"] == task
        briefs[task] = claimed["brief"]
        finish(shell, claimed)
    return briefs


def answer_on(shell, thread, prompt, answer):
    question = shell(f"inbox ask --agent w --thread {thread} --to human --prompt", prompt)["question"]["question_id"]
    shell(f"orch question answer {question} --confirm --answer", answer)
    shell(f"inbox wait --agent w --thread {thread} --timeout 0")


def assert_all_phases_done(shell):
    state = shell("orch pipeline state --run p")["state"]
    assert [phase["status"] for phase in state["phases"].values()] == ["done"] * 7
    assert state["specConfirmed"]
    assert json.loads(Path(state["workspace"], "artifacts/memory/demo-state.json").read_text()) == state


@pytest.mark.slow_on_postgres
def test_a_pipeline_at_its_interview_still_needs_the_persons_word(old, new, folder, database):
    old("orch pipeline start --run p --idea 'A tea timer'")
    thread = claim(old)["thread"]["thread_id"]
    (folder / "p/artifacts/spec.md").write_text("# Tea")
    answer_on(old, thread, "Is this it?", "Not yet")
    before = shown(old, ["orch pipeline state --run p"])

    assert differences(shown(new, before), before) == []
    assert new(f"inbox show --thread {thread}")["brief"].startswith("# Project: A tea timer")
    new.refused("check_failed", 1, f"inbox done --agent w --thread {thread} --summary ok")
    assert new("orch pipeline start --run p --idea 'A tea timer'")["resumed"]
    answer_on(new, thread, "And now?", "confirmed")
    new(f"inbox done --agent w --thread {thread} --summary ok")
    briefs = finish_in_turn(new, ["plan", "architect", "implement", *REVIEWERS, *AFTER_THE_REVIEWERS])
    assert all(brief.startswith("# Project: A tea timer") for brief in briefs.values())
    assert_all_phases_done(new)
    assert database.format() == FORMAT


@pytest.mark.slow_on_postgres
def test_a_pipeline_among_its_reviewers_goes_on(old, new, database):
    old("orch pipeline start --run p --preset react-graphs")
    finish_in_turn(old, ["plan", "architect", "implement", "review-quality"])
    held = claim(old)["thread"]["thread_id"]
    before = shown(old, ["orch pipeline state --run p"])

    assert differences(shown(new, before), before) == []
    finish(new, security := new(f"inbox show --thread {held}"))
    briefs = finish_in_turn(new, ["review-threat", *AFTER_THE_REVIEWERS])
    assert all(brief.startswith("# Project: React Interactive") for brief in (security["brief"], *briefs.values()))
    assert "phase 4 of 7" in briefs["review-threat"]
    assert all(part in briefs["doc"] for part in ("phase 6 of 7", "review (done)", "ask nothing"))
    assert_all_phases_done(new)
    assert database.format() == FORMAT


@pytest.mark.slow_on_postgres
def test_reviewers_that_were_started_side_by_side_still_fall_back_to_taking_turns(old, new, database):
    old("orch pipeline start --run p --preset react-graphs")
    finish_in_turn(old, ["plan", "architect", "implement"])
    for shell in (old, old, new):
        shell(f"inbox fail --agent w --thread {claim(shell)['thread']['thread_id']} --summary broke")
    assert new("orch status --run p")["counts"]["dispatched"] == 1
    finish_in_turn(new, REVIEWERS)
    assert database.format() == FORMAT


@pytest.mark.engine("sqlite")
def test_a_plan_that_the_release_exported_still_starts_the_same_pipeline(old, new, folder):
    (folder / "saved.toml").write_text(old("orch pipeline export")["plan"])
    start = "orch pipeline start --run p --idea 'A tea timer' --plan saved.toml"
    then = old(f"{start} --db elsewhere.db --workspace elsewhere")["state"]["phases"]
    now = new(start)["state"]["phases"]
    assert (list(now), differences(now, then)) == (list(then), [])
    thread = claim(new)["thread"]["thread_id"]
    (folder / "p/artifacts/spec.md").write_text("# Tea")
    new.refused("check_failed", 1, f"inbox done --agent w --thread {thread} --summary ok")
    answer_on(new, thread, "Is this it?", "confirmed")
    new(f"inbox done --agent w --thread {thread} --summary ok")
    briefs = finish_in_turn(new, ["plan", "architect", "implement", *REVIEWERS, *AFTER_THE_REVIEWERS])
    assert [re.search(r"phase (\d) of 7", brief)[1] for brief in briefs.values()] == list("1234444567")
    assert_all_phases_done(new)


def a_long_chain(shell, length):
    tasks = [{"id": f"t{n}", "body": f"Step {n}", "after": [f"t{n - 1}"] * (n > 0)} for n in range(length)]
    (shell.folder / "plan.json").write_text(json.dumps({"tasks": tasks}))
    shell("orch run create --run r --plan plan.json")
    shell("inbox claim --agent w")
    last = f"orch task show --run r --task t{length - 1}"
    return shown(shell, ["orch status --run r --limit 0", "orch events --run r --limit 0", last])


def assert_nothing_was_lost(old, new, database, rows, before):
    if database.format() != FORMAT:
        assert (database.format(), database.rows() == rows) == (1, True)
        old("orch doctor")
    assert differences(shown(new, before), before) == []
    assert new("orch doctor")["format"] == database.format() == FORMAT


def killed_while_writing(process, locks, looks):
    """Once it has been seen with the write lock so many times. It is frozen first, to be sure that it still has it."""
    while process.poll() is None:
        if locks.writer([process]) and (looks := looks - 1) <= 0:
            os.kill(process.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            if locks.is_writing(process):
                process.kill()
                return process.wait() == -signal.SIGKILL
            os.kill(process.pid, signal.SIGCONT)
        time.sleep(locks.interval)
    return False


@pytest.mark.engine("sqlite")
def test_a_migration_that_is_killed_late_or_early_loses_nothing(old, new, db, database, tmp_path):
    before = a_long_chain(old, 20_000)
    rows, saved = database.rows(), shutil.copy(db, tmp_path)
    for looks in (100, 10, *[1] * 30):  # it may be over before it is seen, and is then begun again
        for leftover in db.parent.glob(f"{db.name}-*"):
            leftover.unlink()
        shutil.copy(saved, db)
        if killed_while_writing(new.start("orch run list"), SqliteLocks(db), looks):
            assert_nothing_was_lost(old, new, database, rows, before)
            if looks == 1:
                return
        assert database.format() == FORMAT
    pytest.fail("the migration was never caught in its transaction")


@pytest.mark.engine("postgres")
def test_a_migration_that_is_killed_before_its_last_step_loses_nothing(old, new, db, database):
    before = a_long_chain(old, 200)
    rows = database.rows()
    with psycopg.connect(db) as in_the_way:
        in_the_way.execute("COMMENT ON SCHEMA orch IS 'never committed'")  # so the new format's comment has to wait
        process = new.start("orch run list")
        held_up = "SELECT 1 FROM pg_locks WHERE NOT granted"
        eventually(lambda: process.poll() is not None or in_the_way.execute(held_up).fetchone())
        process.kill()
        assert process.wait() == -signal.SIGKILL, "it did not migrate"
        in_the_way.rollback()
    assert_nothing_was_lost(old, new, database, rows, before)


def test_processes_that_race_to_open_it_all_succeed(old, new, database):
    before = a_long_chain(old, 500)["orch status --run r --limit 0"]["tasks"]
    racers = [new.start(f"orch task add --run r --task new{n} --json") for n in range(8)]
    assert [reply.get("error") for reply in map(reply_of, racers)] == [None] * 8
    tasks = new("orch status --run r --limit 0")["tasks"]
    assert differences(tasks[:500], before) == []
    assert sorted(task["task_id"] for task in tasks[500:]) == [f"new{n}" for n in range(8)]
    assert new("orch doctor")["format"] == database.format() == FORMAT


def test_servers_of_the_release_that_are_still_running_store_and_acknowledge_nothing(old, new, database):
    old("orch run create --run r")
    thread = old("orch task add --run r --task a --dispatch")["task"]["thread_id"]
    old("inbox claim --agent w")
    orch, inbox = ToolServer(old, "orch"), ToolServer(old, "inbox")
    assert orch("task_add", run="r", task="b", dispatch=True) == inbox("fetch", agent="w") == "ok"
    new("orch status")
    assert database.format() == FORMAT
    rows = database.rows()
    outcomes = {
        "run_create": orch("run_create", run="s"),
        "task_add": orch("task_add", run="r", task="c"),
        "send": orch("send", run="r", task="a", body="Hello"),
        "question_ask": orch("question_ask", prompt="Q"),
        "claim": inbox("claim", agent="v"),
        "progress": inbox("progress", agent="w", thread=thread),
        "done": inbox("done", agent="w", thread=thread, summary="ok"),
        "cancel": orch("cancel", run="r"),
    }
    assert {tool: outcome for tool, outcome in outcomes.items() if outcome in ("ok", "invalid_input")} == {}
    assert database.rows() == rows


def test_a_loop_of_the_release_that_is_still_running_stores_nothing(old, new, folder, database):
    old("orch run create --run r")
    for task in "ab":
        old(f"orch task add --run r --task {task} --dispatch")
    script = "touch began-$ORCH_TASK; until [ -e go ]; do sleep 0.02; done"
    loop = old.start("inbox work --agent w --drain --lease 1h --json -- sh -c", script)
    eventually((folder / "began-a").exists)
    new("orch status")
    rows = database.rows()
    (folder / "go").touch()
    loop.communicate(timeout=PATIENCE)
    assert database.format() == FORMAT
    assert database.rows() == rows
    assert loop.returncode != 0
    assert not (folder / "began-b").exists()


def test_a_migrated_database_is_laid_out_like_a_new_one(old, new, database):
    old("orch run create --run r")
    old("orch task add --run r --task a --dispatch")
    new("orch status")
    migrated = (database.format(), database.layout())
    database.delete()
    new("orch init")
    assert migrated == (FORMAT, database.layout())


@pytest.mark.engine("sqlite")
def test_a_project_that_was_copied_before_the_upgrade_and_before_any_claim_works_by_itself(old, repo):
    del old.env["ORCH_DB"]
    old("orch run create --run r")
    old(f"orch task add --run r --task a {CODE}")
    copy = Shell(
        shutil.copytree(repo, repo.with_name("copy"), symlinks=True, ignore=shutil.ignore_patterns("*-wake")), ""
    )
    del copy.env["ORCH_DB"]
    assert copy("inbox claim --agent w")["workspace"]["path"].startswith(f"{repo.with_name('copy')}/")
    assert git(repo, "branch", "--list", "orch/*") == ""
