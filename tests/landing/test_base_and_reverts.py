"""What enters a landing run's queue besides results: the base's new commits, and reverts."""

import pytest
from support.code import Run, changes, commit
from support.landing import CLASH, RESULT, Landing
from support.shell import git

sqlite_only = pytest.mark.engine("sqlite")


def test_the_base_is_taken_in_with_the_last_task_in_the_same_check(repo, team):
    run = Landing(team, repo, check="true")
    a, b = run.start("a"), run.start("b")
    theirs = commit(repo, {"theirs": "1"})
    a.write({"a": "1"})
    a.done()
    assert "theirs" in run.result()
    b.write({"b": "1"})
    b.done()
    assert (run.result(), run.checks_run, run.orch("run show")["run"]["base_commit"]) == (
        {"a": "1", "b": "1"},
        2,
        theirs,
    )
    git(repo, "merge", "--ff-only", RESULT)
    commit(repo, {"more": "1"})
    merged = run.orch("merge")
    assert (merged["commit"], merged["is_in_the_base"], run.checks_run) == (git(repo, "rev-parse", "main"), True, 3)


@pytest.mark.parametrize(("theirs", "code"), [("left", "merge_conflict"), ("right", "check_failed")])
def test_a_base_that_clashes_gets_one_task_which_lands_as_a_merge(repo, team, theirs, code):
    run = Landing(team, repo, check=CLASH)
    a = run.start("a")
    base = commit(repo, {theirs: "theirs\n"})
    a.write({"left": "ours\n"})
    a.done()
    assert run.states() == {"a": "done", "take-in-base-1": "dispatched"}
    assert "run_done" not in [event["type"] for event in run.orch("events --limit 0")["events"]]
    assert team.refused(code, "orch merge --run s")["details"]["tasks"] == ["take-in-base-1"]
    resolving = run.claim()
    assert "theirs" in resolving.read(theirs)
    resolving.write({theirs: None})
    resolving.write({"left": "both\n"})
    resolving.done()
    assert (git(repo, "rev-parse", f"{RESULT}^2"), run.landed()) == (base, ["a", "take-in-base-1"])
    assert run.orch("merge")["base"] == base
    assert [file["path"] for file in run.orch("diff")["files"]] == sorted({"left", theirs})


@sqlite_only
@pytest.mark.parametrize("ending", ["fail", "cancel"])
def test_if_that_task_does_not_succeed_the_run_stops_following(repo, team, ending):
    run = Landing(team, repo)
    a = run.start("a")
    commit(repo, {"app.txt": "theirs\n"})
    a.write({"app.txt": "ours\n"})
    a.done()
    run.claim().fail() if ending == "fail" else run.orch("cancel --task take-in-base-1")
    assert (run.status()["run"]["status"], run.attention()) == ("done", ["base"])
    assert "no longer follows main" in run.orch("merge")["unfollowed"]
    run.orch("run edit --base main")
    assert team.refused("merge_conflict", "orch merge --run s")["details"]["tasks"] == ["take-in-base-2"]


@sqlite_only
def test_commits_of_the_base_that_a_worker_has_merged_stay_their_own(repo, team):
    run = Landing(team, repo)
    a, _ = run.start("a"), run.start("b")
    theirs = commit(repo, {"theirs": "1"})
    a.commit({"a": "1"})
    a.git("rebase", "main")
    a.done()
    assert git(repo, "rev-parse", f"{RESULT}^2") == theirs
    run.orch("cancel --task a --force")
    assert run.result() == {}


@sqlite_only
def test_a_base_that_is_mended_before_anyone_begins_needs_no_task(repo, team):
    run = Landing(team, repo, check="! test -e bad")
    a = run.start("a")
    commit(repo, {"bad": "1"})
    a.write({"a": "1"})
    a.done()
    mended = commit(repo, {"bad": None})
    assert (run.orch("merge")["base"], run.states()["take-in-base-1"], run.attention()) == (mended, "cancelled", [])


@sqlite_only
def test_a_revert_also_takes_out_work_that_the_base_has_as_a_squashed_copy(repo, team):
    run = Landing(team, repo)
    for task in "ab":
        run.finish(task, {task: "1"})
    git(repo, "merge", "--squash", RESULT)
    commit(repo, {})
    run.orch("cancel --task a --force")
    run.orch("merge")
    assert run.result() == {"a": None}


@sqlite_only
def test_the_base_can_be_changed_outright_only_before_work_has_begun(repo, team):
    first = git(repo, "rev-parse", "main")
    second = commit(repo, {"second": "1"})
    run = Landing(team, repo)
    run.orch(f"run edit --base {first}")
    assert git(repo, "rev-parse", RESULT) == first
    run.finish("a", {"a": "1"})
    team.refused("invalid_input", f"orch run edit --run s --base {RESULT}")
    run.orch(f"run edit --base {second}")
    assert (run.orch("merge")["base"], run.result()) == (second, {"a": "1"})


def test_cancel_with_force_reverts_a_task_and_its_dependents_newest_first(repo, team):
    run = Landing(team, repo, check="true")
    run.finish("a", {"app.txt": "a\n"})
    run.finish("other", {"other": "1"})
    run.finish("b", {"app.txt": "a\nb\n"}, "--after a")
    run.start("live", "--after b")
    assert team.refused("wrong_state", "orch cancel --run s --task a")["hint"].endswith("--force")
    for expected in (["a", "b", "live"], []):
        assert [task["task_id"] for task in run.orch("cancel --task a --force")["cancelled"]] == expected
    assert git(repo, "log", "-2", "--format=%s", RESULT).splitlines() == ["Revert a", "Revert b"]
    assert (run.result(), run.orch("merge")["merged"]) == ({"other": "1"}, ["other"])


@sqlite_only
@pytest.mark.parametrize(("later", "code"), [({"a": "2"}, "merge_conflict"), ({"needs-a": "1"}, "check_failed")])
def test_a_revert_that_cannot_land_changes_nothing(repo, team, later, code):
    run = Landing(team, repo, check="test -e a || ! test -e needs-a")
    run.finish("a", {"a": "1"})
    run.finish("b", later)
    before = run.status()
    team.refused(code, "orch cancel --run s --task a --force")
    assert run.status() == before


def test_in_a_run_that_does_not_land_the_work_leaves_the_next_merge(repo, team):
    run = Run(team)
    run.finish("a", {"a": "1"})
    run.add("middle", "--after a")
    run.orch("task skip --task middle")
    run.finish("b", {"b": "1"}, "--after middle")
    run.finish("other", {"other": "1"})
    run.orch("merge")
    assert len(run.orch("cancel --task a --force")["cancelled"]) == 3
    assert changes(repo, run.orch("merge")["branch"]) == {"other": "1"}
    run.orch("cancel --task other --force")
    assert changes(repo, run.orch("merge")["branch"]) == {}
