"""The database goes, is replaced, moves on or is not there yet, while programs that use it are running."""

import shutil
from pathlib import Path

import pytest
from support.databases import from_outside
from support.shell import eventually, git, is_running, reply_of
from support.tool_server import ToolServer

CHANGES = {"deleted": "no_database", "made again": "no_database", "newer": "newer_database"}
SWEEPS = ["clean -xfd", "clean -Xfd", "stash --all"]
WAITERS = ["claim --agent w --wait {}", "fetch --agent w --wait {}", "work --agent w --once {} -- true"]


@pytest.fixture
def database(db):
    return from_outside(db)


def change(shell, database, how):
    """Returns what the database then holds, which nothing that was running may add to."""
    if how == "newer":
        database.set_format(99)
    else:
        database.delete()
    if how == "made again":
        shell("orch run create --run r")
        shell("orch task add --run r --task a --dispatch")
    return held_by(database)


def held_by(database):
    return database.exists() and database.rows()


@pytest.mark.parametrize("how", ["deleted", "newer"])
def test_a_server_refuses_its_next_call(shell, database, how):
    orch = ToolServer(shell, "orch")
    assert orch("task_add", run="r", task="a") == "ok"
    after = change(shell, database, how)
    assert [orch("task_add", run="r", task="b"), orch("status")] == [CHANGES[how]] * 2
    assert held_by(database) == after


@pytest.mark.parametrize("called_meanwhile", [False, True])
def test_a_server_goes_on_with_the_new_database(shell, database, called_meanwhile):
    orch = ToolServer(shell, "orch")
    assert orch("task_add", run="r", task="before") == "ok"
    database.delete()
    if called_meanwhile:
        assert orch("status") == "no_database"
    shell("orch run create --run r")
    assert orch("task_add", run="r", task="after") == "ok"
    assert [task["task_id"] for task in shell("orch status")["tasks"]] == ["after"]


@pytest.mark.parametrize("how", CHANGES)
def test_a_wait_ends(shell, database, how):
    # Only the wait can run this recovery, so once the task is done the wait has begun.
    shell("orch task add --run r --task sign --dispatch --time-limit 0.1 --recovery-command true")
    shell("orch task add --run r --task a --dispatch")
    for _ in range(2):
        shell("inbox claim --agent w")
    waiter = shell.start("orch wait --run r --for run_done --timeout forever --json")
    eventually(lambda: shell.task("sign")["task"]["status"] == "done")
    after = change(shell, database, how)
    assert (reply_of(waiter)["error"]["code"], waiter.returncode) == (CHANGES[how], 4)
    assert held_by(database) == after


@pytest.mark.parametrize("how", CHANGES)
def test_an_idle_loop_ends(shell, database, how):
    shell("orch task add --run r --task a --dispatch")
    loop = shell.start("inbox work --agent w --lease 2 --json -- true")
    shell("orch wait --run r --for run_done")
    after = change(shell, database, how)
    assert (reply_of(loop)["error"]["code"], loop.returncode) == (CHANGES[how], 4)
    assert held_by(database) == after


@pytest.mark.parametrize("how", CHANGES)
def test_a_busy_loop_ends_and_leaves_no_process(shell, database, tmp_path, how):
    shell("orch task add --run r --task a --dispatch")
    pids = tmp_path / "pids"
    loop = shell.start("inbox work --agent w --lease 2 --json -- sh -c", f"sleep 300 & echo $$ $! > {pids}; wait")
    children = eventually(lambda: pids.exists() and pids.read_text().split())
    after = change(shell, database, how)
    assert (reply_of(loop)["error"]["code"], loop.returncode) == (CHANGES[how], 4)
    eventually(lambda: not any(map(is_running, children)))
    assert held_by(database) == after


def assert_unseen_by_git(repo):
    assert git(repo, "status", "--porcelain", "--untracked-files=all") == ""
    git(repo, "add", "--all")
    assert git(repo, "ls-files", ".orch") == ""


def assert_sweeping_loses_nothing(shell, repo, sweep):
    shell("orch run create --run r")
    for task in ("logged", "live"):
        shell(f"orch task add --run r --task {task} --dispatch --execution-mode code")
    [logged] = shell("inbox work --agent w --once -- echo Logged")["threads"]
    log = Path(shell(f"inbox show --thread {logged['thread_id']}")["thread"]["log"])
    live = shell("inbox claim --agent w")
    Path(live["workspace"]["path"], "edit.txt").write_text("edit")
    question = shell("orch question ask --prompt Q")["question"]["question_id"]
    shell(f"orch question answer {question} --answer A --confirm")
    before = (shell("orch status")["tasks"], shell("orch audit")["events"], log.read_text())
    assert_unseen_by_git(repo)

    (repo / "dist").mkdir()
    (repo / "dist/built").touch()
    git(repo, *sweep.split())
    assert not (repo / "dist/built").exists()
    assert_unseen_by_git(repo)
    assert (shell("orch status")["tasks"], shell("orch audit")["events"], log.read_text()) == before
    shell(f"inbox done --agent w --thread {live['thread']['thread_id']} --summary ok")
    assert git(repo, "show", shell("orch merge --run r")["branch"] + ":edit.txt") == "edit"


@pytest.mark.parametrize("sweep", SWEEPS)
def test_sweeping_the_checkout_loses_nothing(bare_shell, repo, engine, sweep):
    if engine == "sqlite":
        del bare_shell.env["ORCH_DB"]
    assert_sweeping_loses_nothing(bare_shell, repo, sweep)


@pytest.mark.engine("sqlite")
@pytest.mark.parametrize("sweep", SWEEPS)
def test_nor_when_the_repository_came_after_the_database(bare_shell, folder, sweep):
    del bare_shell.env["ORCH_DB"]
    bare_shell("orch init")
    git(folder, "init", "--initial-branch", "main")
    assert_unseen_by_git(folder)
    (folder / ".gitignore").write_text("dist/\n")
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "First")
    assert_sweeping_loses_nothing(bare_shell, folder, sweep)


@pytest.mark.engine("sqlite")
@pytest.mark.parametrize("line", WAITERS)
def test_a_worker_that_starts_first_waits_for_the_default_database(bare_shell, repo, db, line):
    shell = bare_shell
    del shell.env["ORCH_DB"]
    worker = shell.start("inbox " + line.format("--json"))
    shell.refused("timeout", 3, "inbox claim --agent later --wait --timeout 0.5")
    assert (worker.poll(), db.exists()) == (None, False)
    shell("orch run create --run r")
    thread = shell("orch task add --run r --task a --dispatch")["task"]["thread_id"]
    data = reply_of(worker)["data"]
    assert [each["thread_id"] for each in data.get("threads") or [data["thread"]]] == [thread]


@pytest.mark.engine("sqlite")
@pytest.mark.parametrize("line", WAITERS)
def test_but_not_for_one_that_was_mistyped(bare_shell, folder, line):
    del bare_shell.env["ORCH_DB"]
    bare_shell.refused("no_database", 4, "inbox " + line.format("--db cord.db"))
    assert list(folder.iterdir()) == []


@pytest.mark.engine("sqlite")
def test_a_repository_that_is_begun_again_can_add_everything_and_takes_nothing_of_ours(bare_shell, repo):
    del bare_shell.env["ORCH_DB"]
    bare_shell("orch run create --run r")
    shutil.rmtree(repo / ".git")
    git(repo, "init")
    git(repo, "add", "--all")
    assert ".orch" not in git(repo, "ls-files")
