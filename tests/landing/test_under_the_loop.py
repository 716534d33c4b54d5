"""A loop hands in, lands, has its command repair what comes back, and uses its worktrees again."""

import json
import os
import signal
from pathlib import Path

import pytest
from support.code import add_remote, clone, commit
from support.landing import CLASH, RESULT, Landing
from support.shell import eventually, git, reply_of

sqlite_only = pytest.mark.engine("sqlite")

WRITE = 'echo "$ORCH_TASK" > "$ORCH_TASK.txt"'
APPEND = """{ grep -v -e '^[<=>]' -e "^$ORCH_TASK$" app.txt; echo "$ORCH_TASK"; } > new; mv new app.txt"""


def planned(shell, repo, count, *flags, chain=False, **how):
    run = Landing(shell, repo, *flags, **how)
    for n in range(count):
        run.add(f"t{n}", f"--after t{n - 1}" * (chain and n > 0))
    return run


@sqlite_only
@pytest.mark.parametrize("review", ["none", pytest.param("critic", marks=pytest.mark.slow)])
def test_ten_tasks_that_edit_the_same_lines_all_land_with_one_repair_each(repo, shell, review):
    run, started = planned(shell, repo, 10, "--review", review, check="! grep '^<' app.txt"), repo.parent / "started"
    approve = "case $ORCH_TASK in *.review-*) exec echo VERDICT: approve ;; esac"
    together = f"echo >> {started}; until [ $(wc -l < {started}) -ge 10 ]; do sleep 0.05; done"
    threads = run.work(f"{approve}; {together}; {APPEND}", "--drain --jobs 10 --role critic")
    assert {(thread["status"], thread["attempt_no"]) for thread in threads} == {("done", 1)}
    assert sorted(run.result()["app.txt"].split()[3:]) == sorted(run.landed()) == [f"t{n}" for n in range(10)]
    assert len(started.read_text()) <= 22


@sqlite_only
def test_done_returns_at_once_and_the_command_is_told_why_its_work_came_back(repo, shell):
    run, out = Landing(shell, repo, check=CLASH), repo.parent
    for task in ("left", "right"):
        run.add(task)
    script = f"""
        if grep -A9 'came back' > {out}/told; then rm $ORCH_TASK; touch mended
        else touch $ORCH_TASK {out}/$ORCH_TASK; fi
        until [ -e {out}/left -a -e {out}/right ]; do sleep 0.05; done
        inbox done --json --summary "Did $ORCH_TASK" > {out}/$ORCH_TASK.json"""
    run.work(script, "--drain --jobs 2")
    first, _ = run.landed()
    assert f"- {first}: Did {first} ({first})" in (out / "told").read_text()
    assert json.loads((out / f"{first}.json").read_text())["data"]["handed_in"]
    assert set(run.result()) == {first, "mended"}


@sqlite_only
def test_a_command_whose_work_can_never_land_fails_after_three_rounds(repo, shell):
    run = planned(shell, repo, 1, check="! test -e t0.txt || test -e dist/only-here")
    [thread] = run.work(f"{WRITE}; mkdir -p dist; touch dist/only-here; echo >> {repo.parent}/rounds")
    assert (thread["reason"], (repo.parent / "rounds").read_text(), run.landed()) == ("not_landed", "\n" * 3, [])


@sqlite_only
def test_one_loop_writes_reviews_and_lands_with_few_worktrees(repo, shell):
    run = planned(shell, repo, 4, "--review", "critic")
    script = f"""case $ORCH_TASK in
        *.review-1) echo 'Say it twice.'; echo 'VERDICT: changes' ;;
        *.review-*) test $(wc -l < ${{ORCH_TASK%.*}}.txt) = 2 && echo 'VERDICT: approve' ;;
        *) grep -q 'Say it twice' && echo again >> $ORCH_TASK.txt || {WRITE} ;;
    esac"""
    assert {thread["status"] for thread in run.work(script, "--drain --role critic")} == {"done"}
    assert run.result() == {f"t{n}.txt": f"t{n}\nagain\n" for n in range(4)}
    assert len(git(repo, "worktree", "list").splitlines()) <= 6


@sqlite_only
def test_a_worktree_is_used_again_with_its_ignored_files_and_nothing_else(repo, shell):
    seen = repo.parent / "seen"
    run = planned(shell, repo, 3, "--setup", "mkdir -p dist; printf x >> dist/deps", chain=True, check="touch litter")
    script = f"""echo "$PWD" $(cat dist/deps) $(git status --short) $(git branch --show-current) >> {seen}
        {WRITE}; echo "$ORCH_TASK" > dist/report; git commit -qm own --allow-empty
        git update-index --assume-unchanged app.txt
        inbox done --summary ok --artifact dist/report; echo late > late"""
    run.work(script)
    places, *said = zip(*(line.rsplit(" ", 2) for line in seen.read_text().splitlines()), strict=True)
    assert len(set(places)) <= 2 and said[0][-1] != "x" and said[1] == tuple(f"orch/s/t{n}-1" for n in range(3))
    assert set(run.result()) == {"t0.txt", "t1.txt", "t2.txt"}
    assert [path.read_text() for path in sorted(repo.glob(".orch/rescued/s/*/dist/report"))] == ["t0\n", "t1\n", "t2\n"]
    assert not run.orch("cleanup")["kept"]
    assert len(git(repo, "branch", "--list", "orch/s/*-left-*").splitlines()) == 3
    assert "orch/s/t0-1-left-" in run.task("t0")["concerns"][-1]
    assert len(git(repo, "worktree", "list").splitlines()) == 1


@sqlite_only
def test_a_worktree_is_not_given_away_while_its_last_command_still_runs(repo, shell):
    run, out = planned(shell, repo, 2, chain=True), repo.parent
    script = f"""{WRITE}; case $ORCH_TASK in
        t0) inbox done --summary ok; sleep 1; orch task add --task t2 --dispatch
            until [ -e {out}/began ]; do sleep 0.05; done; touch late {out}/wrote ;;
        t1) until [ -e {out}/wrote ]; do sleep 0.05; done ;;
        t2) touch {out}/began; until [ -e {out}/wrote ]; do sleep 0.05; done ;;
    esac"""
    run.work(script, "--drain --jobs 3 --lease 0.6")
    assert "late" not in run.result()


@sqlite_only
def test_the_worktrees_grow_with_the_jobs_and_not_with_the_tasks(repo, shell):
    run = planned(shell, repo, 14, check='[ -n "$ORCH_THREAD" ] || sleep 0.3')
    run.work(f"{WRITE}; pwd >> {repo.parent}/places", "--drain --jobs 2")
    assert len(run.landed()) == 14
    assert len(set((repo.parent / "places").read_text().splitlines())) <= 4


@sqlite_only
def test_a_worktree_that_cleanup_would_keep_or_where_set_up_fails_is_not_used_again(repo, shell):
    run = planned(shell, repo, 3, "--setup", "! test -e dist/poison", chain=True)
    script = f"""{WRITE}
        case $ORCH_TASK in t0) echo A=1 > .env ;; t1) mkdir dist; touch dist/poison ;; *) ls -A >> t2.txt; esac"""
    assert [thread["status"] for thread in run.work(script)] == ["done"] * 3
    assert not {".env", "dist"} & set(run.result()["t2.txt"].split())
    assert (Path(run.orch("merge")["left_out"][0]["folder"]) / ".env").exists()


@sqlite_only
def test_python_does_not_run_the_bytecode_of_what_a_worktree_held_before(repo, shell):
    commit(repo, {".gitignore": "__pycache__/\n", "value.py": "n = 0\n"})
    same_second = "touch -d 2020-01-01 value.py; env -u PYTHONDONTWRITEBYTECODE -u PYTHONPYCACHEPREFIX python -c"
    run = Landing(
        shell, repo, "--setup", f"{same_second} 'import value'", check=f"{same_second} 'import value; exit(value.n)'"
    )
    run.finish("a", {"a": "1"})
    commit(repo, {"value.py": "n = 1\n"})
    shell.refused("check_failed", 1, "orch merge --run s")


@sqlite_only
def test_once_lands_its_result_and_drain_stops_for_a_tip_that_fails(repo, shell):
    broken = repo.parent / "broken"
    run = planned(shell, repo, 2, check=f'[ -n "$ORCH_THREAD" ] || ! test -e "{broken}"')
    assert run.work(WRITE, "--once")[0]["landed"] == git(repo, "rev-parse", RESULT)
    broken.touch()
    error = reply_of(run.loop(WRITE))["error"]
    assert (error["code"], error["hint"]) == ("needs_leader", "orch resume --run s")
    broken.unlink()
    run.orch("resume")
    run.work(WRITE)
    assert run.landed() == ["t0", "t1"]


@pytest.mark.parametrize("moment", ["check", "update-ref refs/orch", "update-ref refs/heads/orch/s/result"])
def test_a_lander_may_be_killed_at_any_step(repo, shell, moment):
    stop, tools = repo.parent / "stop", repo.parent / "tools"
    hang = (
        f'if [ -e "{stop}" ]; then mv "{stop}" "{stop}ped"; until [ -e "{stop}-over" ]; do sleep 0.05; done; exit 1; fi'
    )
    tools.mkdir()
    (tools / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *"{moment}/"*|*"{moment} "*) {hang} ;; esac\nPATH=${{PATH#*:}} exec git "$@"'
    )
    (tools / "git").chmod(0o755)
    run = Landing(shell, repo, check=hang if moment == "check" else "true")
    run.queue_up(a={"a": "1"}, b={"b": "1"})
    stop.touch()
    lander = shell.start("orch merge --run s", env=shell.env | {"PATH": f"{tools}:{shell.env['PATH']}"})
    eventually(Path(f"{stop}ped").exists)
    assert run.status()["landing"]["checking"] == ["a", "b"]
    os.kill(lander.pid, signal.SIGKILL)
    Path(f"{stop}-over").touch()
    if moment != "check":
        assert "cannot be stopped" in shell.refused("wrong_state", 1, "orch cancel --run s --task a")["message"]
    run.orch("merge")
    assert (run.landed(), run.checks_run) == (["a", "b"], 2 if moment == "check" else 1)


@sqlite_only
def test_workers_in_other_clones_land_on_the_remotes_branch(repo, shell):
    remote = add_remote(repo)
    run = planned(shell, repo, 4, "--remote", "origin", check="true")
    commit(repo, {"theirs": "1"})
    others = [clone(remote, name) for name in ("one", "two")]
    line = "inbox work --json --drain --run s --agent {0.name} --workspace {0} -- sh -c"
    loops = [shell.start(line.format(other), APPEND) for other in others]
    assert all(reply_of(loop)["ok"] for loop in loops)
    assert sorted(git(remote, "show", f"{RESULT}:app.txt").split()[3:]) == ["t0", "t1", "t2", "t3"]
    assert "theirs" not in git(remote, "ls-tree", RESULT)
    merged = run.orch("merge")
    assert git(remote, "rev-parse", RESULT, "orch/s/tip").split() == [merged["commit"]] * 2
    assert not git(remote, "branch", "--list", "*next*")
    git(repo, "merge", "--ff-only", RESULT)


@sqlite_only
def test_cleanup_of_all_runs_removes_only_what_the_base_has_taken(repo, shell):
    run = planned(shell, repo, 3)
    run.work(f"{WRITE}; test $ORCH_TASK != t2")
    shell("orch run create --run going --land")

    def branches():
        return git(repo, "branch", "--format=%(refname:short)", "--list", "orch/*").split()

    before = branches()
    assert shell("orch cleanup --all --older-than 1h")["page"]["total"] == 0
    assert shell("orch cleanup --all --dry-run")["logs"] == 3
    assert (shell("orch cleanup --all")["branches"], branches()) == ([], before)
    assert not list(repo.glob(".orch/logs/*"))
    git(repo, "merge", RESULT)
    taken = [RESULT, "orch/s/t0-1", "orch/s/t1-1"]
    assert (shell("orch cleanup --all --dry-run")["branches"], branches()) == (taken, before)
    assert shell("orch cleanup --all")["branches"] == taken
    assert branches() == ["orch/going/result", "orch/s/t2-1"]
    assert run.retry("t2").read("t2.txt") == "t2\n"
