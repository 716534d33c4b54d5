"""In a landing run, done means landed."""

import os
import random

import pytest
from support.code import commit
from support.landing import CLASH, RESULT, Landing
from support.shell import git, reply_of

sqlite_only = pytest.mark.engine("sqlite")


def test_a_task_is_done_once_it_is_one_commit_on_the_branch(repo, team):
    run = Landing(team, repo, check="true")
    assert git(repo, "rev-parse", RESULT) == git(repo, "rev-parse", "main")
    run.orch("task add --task a --title 'Add a' --dispatch")
    run.orch("task add --task b --after a --dispatch")
    a = run.claim()
    a.commit({"a": "1"})
    a.commit({"a": "2"})
    run.hand_in(a)
    assert run.states() == {"a": "running", "b": "waiting"}
    assert (run.attention(), run.status()["landing"]["waiting"]) == (["landing"], ["a"])
    assert team.refused("needs_leader", "orch wait --run s --for task_done")["hint"] == "orch merge --run s"
    assert run.checks_run == 0

    assert a.done()["landed"] == git(repo, "rev-parse", RESULT)
    assert git(repo, "log", "--format=%s|%b", f"main..{RESULT}").startswith("a: Add a|ok\n\nOrch-Run: s\nOrch-Task: a")
    assert (run.landed(), run.checks_run, run.claim().read("a")) == (["a"], 1, "2")
    assert a.done()["landed"] == git(repo, "rev-parse", RESULT)


@sqlite_only
def test_a_late_task_starts_from_the_tip_and_one_that_changes_nothing_has_no_commit(repo, team):
    run = Landing(team, repo, check="true")
    run.finish("a", {"a": "1"})
    late = run.start("late")
    assert late.read("a") == "1"
    assert "landed" not in late.done("--no-changes")
    merged = run.orch("merge")
    assert (merged["merged"], merged["checked"], run.checks_run) == (["a"], True, 1)
    team.refused("invalid_input", "orch merge --run s --no-check")


@sqlite_only
def test_tasks_are_in_code_mode_unless_they_say_otherwise(repo, team):
    (repo / "plan.toml").write_text('land = true\ntasks = [{id = "a"}, {id = "b", execution_mode = "analysis"}]')
    team("orch run create --run s --plan plan.toml")
    for task, flags in (("c", ""), ("d", "--execution-mode analysis")):
        for _ in range(2):
            team(f"orch task add --run s --task {task} {flags}")
    modes = [team(f"orch task show --run s --task {task}")["task"]["execution_mode"] for task in "abcd"]
    assert modes == ["code", "analysis", "code", "analysis"]


@sqlite_only
@pytest.mark.parametrize(("clashing", "most"), [((), 1), ((3, 11), 8), ((0, 1), 8), ((14, 15), 7)])
def test_sixteen_results_take_few_checks(repo, team, clashing, most):
    run = Landing(team, repo, check=CLASH)
    names = dict(zip(clashing, ("left", "right"), strict=False))
    run.queue_up(**{f"t{n}": {names.get(n, f"f{n}"): "x"} for n in range(16)})
    run.orch("merge")
    back = [f"t{n}" for n in clashing[1:]]
    assert run.landed() == [f"t{n}" for n in range(16) if f"t{n}" not in back]
    assert run.status()["landing"]["returned"] == back
    assert run.checks_run <= most


def test_a_result_that_breaks_another_goes_back_to_its_author_with_what_landed(repo, team):
    run = Landing(team, repo, check=f"echo said so; {CLASH}")
    a, b = run.start("a"), run.start("b")
    a.write({"left": "l"})
    a.done()
    b.write({"right": "r"})
    details = b.refused("check_failed")["details"]
    assert details["landed_since"] == [{"task_id": "a", "summary": "ok", "files": ["left"]}]
    assert (details["output"], b.read("left"), run.landed()) == ("said so", "l", ["a"])
    assert "a: ok (left)" in team.show(b.thread)["brief"]
    b.write({"right": None, "other": "r"})
    b.done()
    assert (run.landed(), run.result(), run.status()["run"]["status"]) == (
        ["a", "b"],
        {"left": "l", "other": "r"},
        "done",
    )


def test_a_conflict_is_left_in_the_authors_folder_and_the_result_keeps_its_place(repo, team):
    run = Landing(team, repo)
    _, b = run.queue_up(a={"app.txt": "a\n"}, b={"app.txt": "b\n"})
    run.orch("merge")
    run.add("c")
    c = run.hand_in(run.claim("--thread", run.task("c")["thread_id"]), {"app.txt": "a\nc\n"})
    assert b.refused("merge_conflict")["details"]["files"] == ["app.txt"]
    assert "<<<<<<<" in b.read("app.txt")
    assert "markers" in b.refused("check_failed")["message"]
    b.write({"app.txt": "a\nb\n"})
    b.done()
    assert (run.landed(), run.result()) == (["a", "b"], {"app.txt": "a\nb\n"})
    c.refused("merge_conflict")
    assert not git(repo, "rev-list", "--merges", RESULT)


@sqlite_only
@pytest.mark.parametrize("call", ["claim --agent w", "wait --agent w --thread {}", "progress --agent w --thread {}"])
def test_an_author_that_has_moved_on_hears_of_it_at_its_next_call(repo, team, call):
    run = Landing(team, repo)
    _, b = run.queue_up(a={"app.txt": "a\n"}, b={"app.txt": "b\n"})
    b.write({"written later": "x"})
    run.orch("merge")
    assert "It could not land: b conflicts" in str(team(f"inbox {call.format(b.thread)}"))
    assert "<<<<<<<" in b.read("app.txt")
    b.write({"app.txt": "a\n"})
    b.done()
    assert run.result() == {"app.txt": "a\n", "written later": "x"}


@sqlite_only
def test_by_products_and_a_deleted_folder_do_not_keep_the_tip_from_being_merged_in(repo, team):
    run = Landing(team, repo, "--setup", "echo mine > made; echo more >> .gitignore")
    a, b, c = (run.start(task) for task in "abc")
    a.write({"app.txt": "a\n", "made": "theirs", ".gitignore": "new\n"})
    a.done()
    for other in (b, c):
        run.hand_in(other, {"app.txt": "other\n"})
    git(repo, "worktree", "remove", "--force", c.folder)
    for other in (b, c):
        other.refused("merge_conflict")
        assert other.read("made") == "mine\n"
    b.write({"app.txt": "b\n"})
    b.done()
    assert run.result() == {"app.txt": "b\n", "made": "theirs", ".gitignore": "new\n"}


@sqlite_only
def test_work_that_is_added_after_handing_in_replaces_what_was_handed_in(repo, team):
    run = Landing(team, repo)
    [a] = run.queue_up(a={"a": "1"})
    a.write({"a": "2"})
    a.done()
    assert (run.landed(), run.result()) == (["a"], {"a": "2"})


@sqlite_only
def test_a_worker_cannot_drop_what_has_landed_or_its_own_work_unawares(repo, team):
    run = Landing(team, repo)
    _, b = run.queue_up(a={"app.txt": "a\n", "a": "1"}, b={"app.txt": "b\n"})
    b.refused("merge_conflict")
    b.git("merge", "--abort")
    assert "ours" not in b.refused("not_delivered")["hint"]
    b.git("merge", "--strategy=ours", RESULT)
    assert b.not_delivered("outside_commit") == ["a"]
    b.git("reset", "--hard", RESULT)
    b.not_delivered("no_changes")
    [concern] = [concern for concern in b.done("--no-changes")["task"]["concerns"] if "discarded" in concern]
    assert git(repo, "show", f"{concern.split()[-1].rstrip('.')}:app.txt") == "b"


@sqlite_only
def test_a_conflict_with_no_markers_needs_a_decision(repo, team):
    commit(repo, {"logo": "\0"})
    run = Landing(team, repo)
    _, b = run.queue_up(a={"logo": "\0a", "app.txt": None}, b={"logo": "\0b", "app.txt": "b"})
    b.refused("merge_conflict")
    assert b.not_delivered("unresolved") == ["app.txt", "logo"]
    b.write({"app.txt": None})
    b.done("--include", "logo")
    assert run.result() == {"logo": "\0b", "app.txt": None}


@sqlite_only
def test_a_done_that_runs_out_of_time_leaves_what_it_has_found_to_the_next(repo, team):
    run = Landing(team, repo, check=CLASH)
    *_, c = run.queue_up(a={"left": "1"}, b={"b": "1"}, c={"right": "1"})
    for runs in range(1, 4):
        assert (team(c.done_line, "--timeout", "0.001")["handed_in"], run.checks_run) == (True, runs)
    team.refused("check_failed", c.done_line, "--timeout", "0.001")
    assert (run.landed(), run.checks_run) == (["a", "b"], 4)


@sqlite_only
def test_two_calls_of_done_at_once_hand_in_once(repo, shell):
    run = Landing(shell, repo, check="sleep 0.3")
    (a := run.start("a")).write({"a": "1"})
    replies = [reply_of(call) for call in [shell.start(a.done_line, "--json") for _ in range(2)]]
    assert [reply["data"]["landed"] for reply in replies] == [git(repo, "rev-parse", RESULT)] * 2
    assert [event["type"] for event in run.orch("events")["events"]].count("task_queued") == 1


@sqlite_only
def test_a_worker_cannot_undo_what_has_landed_by_resetting_to_the_base(repo, team):
    run = Landing(team, repo)
    run.finish("a", {"a": "1"})
    b = run.start("b")
    b.git("reset", "--hard", "main")
    b.write({"b": "1"})
    b.not_delivered("outside_commit")


def test_handing_in_stops_the_lease_and_the_time_limit(repo, team):
    run = Landing(team, repo)
    a, b = run.start("a"), run.start("b", "--time-limit 10m")
    run.hand_in(a, {"app.txt": "a\n"})
    team.passes("9m")
    run.hand_in(b, {"app.txt": "b\n"})
    team(f"inbox progress --agent w --thread {b.thread}")
    team.passes("3d")
    run.orch("merge")
    team.passes("20m")
    run.claim()
    team.passes("59s")
    assert run.states() == {"a": "done", "b": "running"}
    team.passes("2s")
    assert run.states()["b"] == "failed"


@pytest.mark.parametrize("ending", ["cancel", "task skip", "retry --force"])
def test_ending_the_thread_withdraws_the_commit(repo, team, ending):
    run = Landing(team, repo)
    run.queue_up(a={"a": "1"}, b={"b": "1"})
    run.orch(f"{ending} --task a")
    run.orch("merge")
    assert run.landed() == ["b"]


@sqlite_only
def test_what_is_withdrawn_or_edited_during_the_check_does_not_land_on_that_check(repo, shell):
    cancel = '[ -n "$ORCH_THREAD" ] || ! test -e a || orch cancel --task a'
    run = Landing(shell, repo, check=cancel)
    run.queue_up(a={"a": "1"}, b={"b": "1"})
    run.orch("merge")
    assert run.landed() == ["b"]
    run.orch("run edit --check", '[ -n "$ORCH_THREAD" ] || orch run edit --check "! test -e c"')
    run.queue_up(c={"c": "1"})
    run.orch("merge")
    assert (run.landed(), run.status()["landing"]["returned"]) == (["b"], ["c"])


@sqlite_only
def test_the_checks_of_the_tasks_that_land_together_all_pass(repo, team):
    run = Landing(team, repo)
    a, b = run.start("a", "--check", "test -e a && ! test -e b"), run.start("b")
    run.hand_in(a, {"a": "1"})
    run.hand_in(b, {"b": "1"})
    assert b.refused("check_failed")["details"]["check"] == "test -e a && ! test -e b"
    assert run.landed() == ["a"]


@sqlite_only
def test_the_queue_keeps_what_set_up_made_and_nothing_that_a_check_did(repo, team):
    commit(repo, {".gitignore": "deps/\nbuilt\n"})
    seen = repo.parent / "seen"
    look = f'[ -n "$ORCH_THREAD" ] || echo $(ls) $(cat "deps/n [1]") >> {seen}; touch built litter'
    run = Landing(team, repo, "--setup", 'mkdir -p deps; printf x >> "deps/n [1]"', check=look)
    for task in "ab":
        run.finish(task, {task: "1"})
    assert seen.read_text().splitlines() == ["a app.txt deps x", "a app.txt b deps xx"]


def test_nobody_is_blamed_for_a_tip_that_fails_by_itself(repo, team):
    broken = repo.parent / "broken"
    run = Landing(team, repo, check=f'echo it is down; ! test -e "{broken}" || test -e fix')
    run.finish("first", {"first": "1"})
    run.queue_up(a={"a": "1"}, b={"b": "1"})
    run.add("fix")
    broken.touch()
    team.refused("check_failed", "orch merge --run s")
    status = run.status()
    assert "it is down" in status["run"]["paused"]["reason"]
    assert (status["run"]["status"], status["landing"]["waiting"]) == ("active", ["a", "b"])
    team.refused("no_work", "inbox claim --agent w --run s")
    run.orch("resume")
    fix = run.claim()
    fix.write({"fix": "1"})
    fix.done()
    assert (run.landed(), run.attention()) == (["first", "a", "b", "fix"], [])


@sqlite_only
def test_a_result_that_mends_the_tip_lands_from_among_those_that_do_not(repo, team):
    run = Landing(team, repo)
    run.queue_up(a={"a": "1"}, bad={"bad": "1"}, fix={"fix": "1"})
    run.orch("run edit --check", "test -e fix && ! test -e bad")
    run.orch("merge")
    status = run.status()
    assert (run.landed(), status["landing"]["returned"], status["run"].get("paused")) == (["fix", "a"], ["bad"], None)


@sqlite_only
def test_a_commit_to_the_base_can_mend_the_tip_and_end_the_pause(repo, team):
    run = Landing(team, repo)
    run.queue_up(a={"a": "1"})
    run.orch("run edit --check", "test -e fix")
    team.refused("check_failed", "orch merge --run s")
    commit(repo, {"fix": "1"})
    run.orch("merge")
    assert (run.landed(), run.status()["run"].get("paused")) == (["a"], None)


@sqlite_only
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 7))])
def test_a_check_that_fails_one_time_in_ten_sends_no_good_task_back(repo, team, seed):
    dice, fates = random.Random(seed), repo.parent / "fates"
    fates.write_text("".join(f"{int(dice.random() < 0.1)}\n" for _ in range(1000)))
    throw = f'[ -n "$ORCH_THREAD" ] || exit $(sed -n "$(wc -l < "{fates.parent}/checks")p" "{fates}")'
    run = Landing(team, repo, check=throw)
    for task in range(50):
        run.add(f"t{task}")
    while run.status()["counts"]["dispatched"]:
        for _ in range(min(dice.randint(1, 4), run.status()["counts"]["dispatched"])):
            attempt = run.claim()
            run.hand_in(attempt, {attempt.thread: "x"})
        run.orch("merge")
    assert len(run.landed()) == 50
    assert "1" in fates.read_text().split()[: run.checks_run]


@sqlite_only
def test_the_branch_lags_while_it_is_someone_elses_and_landing_goes_on(repo, team):
    run = Landing(team, repo)
    git(repo, "checkout", RESULT)
    run.finish("a", {"a": "1"})
    assert (run.landed(), run.attention(), git(repo, "status", "--short")) == ([], ["lag"], "")
    theirs = commit(repo, {"theirs": "1"})
    git(repo, "checkout", "main")
    assert run.finish("b", {"b": "1"}).read("a") == "1"
    assert "git branch -m" in team.refused("wrong_state", "orch merge --run s")["hint"]
    assert git(repo, "rev-parse", RESULT) == theirs
    git(repo, "branch", "-m", RESULT, "mine")
    run.orch("merge")
    assert (run.landed(), run.attention()) == (["a", "b"], [])


@sqlite_only
def test_a_branch_that_is_being_rebased_is_left_alone(repo, team):
    run = Landing(team, repo)
    run.finish("a", {"a": "1"})
    git(repo, "-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "--interactive", "main", RESULT)
    run.finish("b", {"b": "1"})
    assert (run.landed(), run.attention()) == (["a"], ["lag"])


@sqlite_only
def test_the_locks_of_a_git_that_was_killed_stop_nothing(repo, team):
    run = Landing(team, repo)
    for ref in ("orch/s/tip", f"heads/{RESULT}"):
        (lock := repo / f".git/refs/{ref}.lock").touch()
        os.utime(lock, (0, 0))
    run.finish("a", {"a": "1"})
    assert run.landed() == ["a"]


@sqlite_only
def test_a_new_run_of_a_deleted_runs_name_starts_anew_and_loses_nothing(repo, team):
    Landing(team, repo).finish("a", {"a": "1"})
    old = git(repo, "rev-parse", RESULT)
    team("orch run delete --run s --confirm")
    run = Landing(team, repo)
    run.finish("a", {"b": "1"})
    team("orch run create --run s --land")
    assert run.result() == {"b": "1"}
    assert git(repo, "branch", "--contains", old)


def test_a_landed_task_is_done_again_in_a_further_commit(repo, team):
    run = Landing(team, repo)
    run.finish("a", {"a": "1"})
    run.finish("b", {"b": "1"}, "--after a")
    assert "--force" in team.refused("wrong_state", "orch retry --run s --task a --force --fresh")["hint"]
    again = run.retry("a", "--force")
    team.refused("wrong_state", "orch task skip --run s --task a")
    again.write({"a": "2"})
    again.done()
    run.claim().done()
    assert (run.landed(), run.result()) == (["a", "b", "a"], {"a": "2", "b": "1"})


@sqlite_only
def test_diff_shows_a_task_on_its_way_and_after_it_has_landed(repo, team):
    run = Landing(team, repo)
    run.finish("a", {"a": "1\n"})
    [b] = run.queue_up(b={"b": "1\n"})

    def paths(flags=""):
        return [file["path"] for file in run.orch(f"diff {flags}")["files"]]

    assert (paths("--task b"), paths()) == (["b"], ["a"])
    b.done()
    run.orch("cleanup")
    assert (paths("--task b"), paths()) == (["b"], ["a", "b"])


def test_a_paused_run_offers_no_work_and_its_live_attempts_go_on(team):
    live = team.start("live")
    waiting = team.add("waiting", "--dispatch")["thread_id"]
    assert team("orch pause --run r --note Lunch")["run"]["paused"] == {"reason": "Paused by leader: Lunch"}
    team.refused("no_work", "inbox claim --agent other")
    team.refused("wrong_state", f"inbox claim --agent other --thread {waiting}")
    assert team("inbox fetch --agent w")["page"]["total"] == 1
    team.refused("timeout", "orch wait --run r --for task_failed --timeout 0")
    team.done(live)
    assert team.refused("needs_leader", "orch wait --run r --for task_failed")["hint"] == "orch resume --run r"
    team("orch resume --run r")
    assert team.claim() == waiting
