"""What is not the worker's is not delivered."""

import signal

import pytest
from support.code import Run, changes, commit, history, write
from support.shell import eventually, git

pytestmark = pytest.mark.usefixtures("repo")
sqlite = pytest.mark.engine("sqlite")
WORK = {"new.txt": "work\n"}


@sqlite
def test_a_link_that_setup_made_never_replaces_the_users_folder(team, repo):
    commit(repo, {".gitignore": "node_modules/\n"})
    write(repo, {"node_modules/pad/index.js": "real\n"})
    run = Run(team, "--setup", f"ln -s '{repo}/node_modules' .")
    a = run.start("a")
    a.write(WORK)
    assert a.delivers() == WORK
    git(repo, "merge", run.orch("merge")["branch"])
    assert run.orch("cleanup")["kept"] == []
    assert not (repo / "node_modules").is_symlink()
    assert (repo / "node_modules/pad/index.js").read_text() == "real\n"


@sqlite
@pytest.mark.parametrize("worker", ["runs no git", "adds all", "commits all", "fails first"])
def test_what_setup_added_changed_or_deleted_is_not_delivered(team, repo, worker):
    commit(repo, {"deps.lock": "pinned\n", "stale.txt": "old\n"})
    run = Run(team, "--setup", "mkdir -p conf; echo $ORCH_THREAD | tee conf/local.cfg >> deps.lock; rm -f stale.txt")
    a = run.start("a")
    work = WORK | {"conf/shared.cfg": "work\n"}
    a.write(work)
    match worker:
        case "adds all":
            a.git("add", "--all")
        case "commits all":
            a.commit({})
        case "fails first":
            a.fail()
            a = run.retry("a")
    reply = a.done()
    assert (changes(repo, a.result), reply["task"]["concerns"]) == (work, [])
    assert {"conf/local.cfg", "deps.lock"} <= set(reply["by_products"])
    assert run.orch("cleanup")["kept"] == []


@sqlite
def test_the_workers_edit_is_delivered_though_setup_changed_the_file_too(team, repo):
    a = Run(team, "--setup", "echo set-up >> app.txt; echo x > local.cfg").start("a")
    a.write({"app.txt": "rewritten\n"})
    assert a.delivers() == {"app.txt": "rewritten\n"}


def test_tasks_do_not_conflict_in_what_their_checks_wrote(team, repo):
    run = Run(team)
    for task in "ab":
        attempt = run.start(task, "--check 'echo $ORCH_TASK | tee .coverage >> app.txt'")
        attempt.write({f"{task}.txt": task})
        reply = attempt.done()
        assert changes(repo, attempt.result) == {f"{task}.txt": task}
        assert (sorted(reply["by_products"]), reply["task"]["concerns"]) == ([".coverage", "app.txt"], [])
    merged = run.orch("merge")
    assert (changes(repo, merged["commit"]), merged["left_out"]) == ({"a.txt": "a", "b.txt": "b"}, [])
    assert run.orch("cleanup")["kept"] == []


@sqlite
@pytest.mark.parametrize("worker", ["runs no git", "adds all", "commits all", "fails first"])
def test_what_a_failed_check_left_is_not_work_the_next_time(team, worker):
    run = Run(team)
    a = run.start("a", "--check 'mkdir -p reports; echo $$ | tee .coverage > reports/$$.xml; grep -q work new.txt'")
    a.write({"new.txt": "draft\n"})
    a.refused("check_failed")
    match worker:
        case "adds all":
            a.git("add", "--all")
        case "commits all":
            a.commit({})
        case "fails first":
            a.fail()
            a = run.retry("a")
    a.write(WORK)
    assert a.delivers() == WORK


@sqlite
def test_a_formatters_change_is_delivered_only_for_files_of_the_work(team, repo):
    commit(repo, {"other.txt": "untouched\n", "kept.txt": "old\n"})
    a = Run(team).start("a", "--check", 'for f in *.txt; do tr a-z A-Z < "$f" > tmp; mv tmp "$f"; done')
    a.commit({"kept.txt": "committed\n"})
    a.write(WORK | {"app.txt": "edited\n"})
    assert a.delivers() == {"new.txt": "WORK\n", "app.txt": "EDITED\n", "kept.txt": "COMMITTED\n"}


@sqlite
def test_a_file_that_the_worker_wrote_over_a_checks_is_work(team):
    a = Run(team).start("a", "--check 'echo x > .coverage; test -e new.txt || { echo stub > new.txt; exit 1; }'")
    a.write({"app.txt": "edited\n"})
    a.refused("check_failed")
    a.write(WORK)
    assert a.delivers() == WORK | {"app.txt": "edited\n"}


@sqlite
def test_the_reply_lists_at_most_fifty_by_products_and_none_is_in_the_history(team, repo):
    a = Run(team, "--setup", "for n in $(seq 120); do echo litter > $n.tmp; done").start("a")
    a.write(WORK)
    reply = a.done()
    assert "litter" not in history(repo, a.result)
    assert (changes(repo, a.result), len(reply["by_products"])) == (WORK, 50)


@pytest.mark.engine("sqlite")
def test_a_declared_output_is_delivered_whoever_made_it(team):
    attempt = Run(team, "--setup", "echo locked > lock.json").start("a", "--output lock.json")
    assert attempt.delivers() == {"lock.json": "locked\n"}


@pytest.mark.engine("sqlite")
def test_an_empty_file_is_the_workers_unless_a_sandbox_could_have_made_it(team):
    attempt = Run(team).start("a")
    mine = {".claude/skills/x/__init__.py": "", "template/.profile": ""}
    attempt.write(mine | {".claude/launch.json": ""})
    (attempt.folder / ".claude/launch.json").chmod(0o444)
    assert attempt.delivers() == mine


@pytest.mark.engine("sqlite")
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_litter_of_a_check_whose_done_was_killed_is_not_delivered_and_later_work_is(bare_shell, tmp_path, how):
    attempt = Run(bare_shell).start("a", "--check", f"test -e {tmp_path}/again || {{ echo x > litter; sleep 60; }}")
    attempt.write({"first.txt": "work\n"})
    first = bare_shell.start(attempt.done_line)
    litter, last_seen = attempt.folder / "litter", attempt.folder.with_name(f"{attempt.folder.name}.lock")
    eventually(lambda: litter.exists() and litter.read_text() and last_seen.stat().st_mtime > litter.stat().st_ctime)
    first.send_signal(how)
    first.wait()
    (tmp_path / "again").touch()
    attempt.write({"later.txt": "work\n"})
    assert attempt.delivers() == {"first.txt": "work\n", "later.txt": "work\n"}
