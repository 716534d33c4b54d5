"""`merge` moves the result branch only to a commit that passed, and follows the branch that the run started from."""

import json
import random

import pytest
from support.code import Run, add_remote, changes, commit, entries
from support.shell import eventually, git, is_running

from orch_inbox.landing import blame

pytestmark = pytest.mark.usefixtures("repo")
sqlite = pytest.mark.engine("sqlite")
NOT_BOTH = "! { test -e b.txt && test -e e.txt && echo they clash; }"
MERGE = "orch merge --run s"


def finish_each(run, tasks):
    for task in tasks:
        run.finish(task, {f"{task}.txt": f"{task}\n"})


def test_two_tasks_that_break_each_other_are_named_and_the_hint_mends_it(team, repo):
    run = Run(team, "--check", NOT_BOTH)
    finish_each(run, "abcd")
    before = run.orch("merge")
    finish_each(run, "ef")
    error = team.refused("check_failed", MERGE)
    assert (error["details"]["tasks"], error["details"]["output"].strip()) == (["b", "e"], "they clash")
    assert git(repo, "rev-parse", before["branch"]) == before["commit"]

    team(error["hint"])
    mend = run.claim()
    assert NOT_BOTH in mend.brief
    mend.refused("check_failed")
    mend.write({"e.txt": None})
    mend.done()
    merged = run.orch("merge")
    assert (merged["checked"], sorted(changes(repo, merged["commit"]))) == (True, [f"{n}.txt" for n in "abcdf"])
    run.orch("cleanup")
    assert len(git(repo, "worktree", "list").splitlines()) == 1


@sqlite
def test_without_checks_of_its_own_a_run_is_held_to_those_of_its_tasks(team):
    run = Run(team)
    finish_each(run, "ab")
    assert run.orch("merge")["checked"] is False
    run.finish("c", {"c.txt": "c\n"}, "--check", "test -e $ORCH_TASK.txt && test ! -e b.txt")
    assert sorted(team.refused("check_failed", MERGE)["details"]["tasks"]) == ["b", "c"]
    assert run.orch("merge --no-check")["checked"] is False


@sqlite
def test_the_merge_is_checked_in_a_clean_worktree_that_was_set_up(team, repo):
    commit(repo, {".gitignore": "*.local\n", ".worktreeinclude": "mine.local\n"})
    (repo / "mine.local").write_text("x")
    run = Run(team, "--setup", "touch ready", "--check", "test -e ready -a -e mine.local")
    run.finish("a", {"a.txt": "a\n", "needed.local": "x"})
    assert run.orch("merge")["checked"] is True
    assert run.orch("run edit --check", "test -e needed.local")["run"]["checks"] == ["test -e needed.local"]
    error = team.refused("check_failed", MERGE)
    assert (error["details"]["tasks"], "on the base by itself" in error["message"]) == ([], True)


@sqlite
def test_one_failure_blames_nobody_and_what_has_passed_is_not_checked_again(team, tmp_path):
    runs = tmp_path / "runs"
    run = Run(team, "--check", f"echo >> {runs}; test $(wc -l < {runs}) != 2")
    finish_each(run, "a")
    assert [run.orch("merge")["checked"] for _ in range(2)] == [True, True]
    assert len(runs.read_text().splitlines()) == 3  # the worker's, the flaky one and its second try


@sqlite
def test_a_merge_that_is_killed_in_a_check_moves_nothing_and_leaves_no_process(bare_shell, repo, tmp_path):
    run, pid = Run(bare_shell), tmp_path / "pid"
    finish_each(run, "a")
    run.orch("run edit --check", f"test -e {pid} || {{ echo $$ > {pid}; exec sleep 60; }}")
    merge = bare_shell.start(MERGE)
    eventually(lambda: pid.exists() and pid.read_text())
    merge.kill()
    eventually(lambda: not is_running(int(pid.read_text())))
    assert git(repo, "branch", "--list", "orch/s/result") == ""
    assert run.orch("merge")["checked"] is True


@pytest.mark.parametrize("with_remote", [False, True])
def test_new_commits_of_the_base_branch_are_taken_in_and_a_live_attempt_is_undisturbed(team, repo, with_remote):
    run = Run(team, *["--remote", "origin"] * bool(with_remote and add_remote(repo)))
    finish_each(run, "a")
    live, failed = run.start("live"), run.start("failed")
    failed.write({"failed.txt": "work\n"})
    failed.fail()
    tip = commit(repo, {"main.txt": "main\n"})
    assert run.orch("merge")["base"] == tip
    live.write({"live.txt": "work\n"})
    live.done()
    again = run.retry("failed")
    assert again.read("main.txt") == "main\n"
    again.done()
    git(repo, "merge", "--ff-only", run.orch("merge")["branch"])
    assert sorted(changes(repo, "main", tip)) == ["a.txt", "failed.txt", "live.txt"]


@sqlite
def test_a_conflict_with_the_base_branch_is_resolved_by_the_hint(team, repo):
    run = Run(team)
    run.finish("a", {"app.txt": "theirs\n"})
    commit(repo, {"app.txt": "mine\n"})
    error = team.refused("merge_conflict", MERGE)
    assert "the base's new commits" in error["message"]
    team(error["hint"])
    resolver = run.claim()
    resolver.write({"app.txt": "both\n"})
    resolver.done()
    git(repo, "merge", "--ff-only", run.orch("merge")["branch"])
    assert (repo / "app.txt").read_text() == "both\n"


@sqlite
@pytest.mark.parametrize("base", ["v1", "main~0"])
def test_a_tag_or_a_commit_stays_where_it_is(team, repo, base):
    git(repo, "tag", "v1")
    run = Run(team, "--base", base)
    finish_each(run, "a")
    commit(repo, {"main.txt": "main\n"})
    assert "main.txt" not in entries(repo, run.orch("merge")["commit"])


@sqlite
@pytest.mark.parametrize("how", ["commit --amend -m Reworded", "branch -m trunk"])
def test_a_branch_that_was_rewritten_or_is_gone_is_no_longer_followed(team, repo, how):
    base = commit(repo, {"base.txt": "base\n"})
    run = Run(team)
    finish_each(run, "a")
    git(repo, *how.split())
    commit(repo, {"main.txt": "main\n"})
    merged = run.orch("merge")
    [item] = run.orch("status")["attention"]
    assert (merged["base"], item["kind"], item["summary"]) == (base, "base", merged["unfollowed"])
    edit = item["command"].replace("BRANCH", git(repo, "branch", "--show-current"))
    if "amend" in how:  # the work would bring back what was amended away
        team.refused("wrong_state", edit)
        edit = item["command"].replace("BRANCH", base)
    team(edit)
    assert run.orch("status")["attention"] == []
    assert ("main.txt" in entries(repo, run.orch("merge")["commit"])) == ("amend" not in how)


@sqlite
def test_a_base_that_fails_by_itself_is_not_taken_in(team, repo):
    run = Run(team, "--check", "test ! -e bad")
    finish_each(run, "a")
    commit(repo, {"bad": "x"})
    assert team.refused("check_failed", MERGE)["hint"].startswith("Mend main")
    finish_each(run, "b")
    git(repo, "reset", "--hard", "HEAD~")
    assert sorted(changes(repo, run.orch("merge")["commit"])) == ["a.txt", "b.txt"]


@sqlite
def test_a_task_that_mends_a_clash_with_the_base_starts_from_its_new_commits(team, repo):
    run = Run(team, "--check", NOT_BOTH)
    finish_each(run, "b")
    commit(repo, {"e.txt": "main\n"})
    error = team.refused("check_failed", MERGE)
    assert "b and the base's new commits" in error["message"]
    team(error["hint"])
    assert run.claim().read("e.txt") == "main\n"


@sqlite
def test_a_plan_gives_the_runs_checks_and_its_tasks_keys_once(team, repo):
    tasks = [{"id": "a"}, {"id": "b", "execution_mode": "analysis"}]
    (repo / "p.json").write_text(
        json.dumps({"checks": ["false"], "defaults": {"execution_mode": "code"}, "tasks": tasks})
    )
    run = Run(team, "--plan", "p.json")
    a, b = run.claim(), run.claim()
    a.refused("check_failed")
    b.done()
    assert "checks" not in run.orch("run edit --clear checks")["run"]
    a.done("--no-changes")


@pytest.mark.parametrize("seed", range(40))
def test_blame_finds_the_pair_in_a_few_tries(seed):
    chance, results, tries = random.Random(seed), [f"{n:02}" for n in range(16)], []
    guilty = sorted(chance.sample(results, chance.randint(0, 2)))

    def fails(some):
        tries.append(some)
        return set(guilty) <= set(some)

    assert blame.clashing(results, fails, keep_first=False) == guilty
    assert len(tries) <= 9
