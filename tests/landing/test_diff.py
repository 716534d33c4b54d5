"""`orch diff` shows what a task or a run has changed, and changes nothing."""

import pytest
from support.code import Run, commit
from support.credentials import token

pytestmark = pytest.mark.usefixtures("repo")


def counts(diff):
    return {file["path"]: (file["added"], file["removed"]) for file in diff["files"]}


def test_a_task_shows_its_own_work_alone_while_it_is_live_and_after_it_is_gone(team, repo):
    run, secret = Run(team, "--setup", "touch litter"), token()
    run.finish("a", {"a.txt": "a\n"})
    run.finish("b", {"b.txt": "b\n"})
    c = run.start("c", "--after a --after b")
    c.write({"a.txt": "c\nc\n", "é.png": "\0", "key.cfg": secret})
    status, live = c.git("status", "--porcelain"), run.orch("diff --task c")
    assert (counts(live), c.git("status", "--porcelain")) == ({"a.txt": (2, 1), "é.png": (None, None)}, status)
    assert ("-a\n+c\n+c\n" in live["patch"], secret in live["patch"]) == (True, False)
    c.write({"key.cfg": None})
    c.done()
    commit(repo, {"main.txt": "main\n"})
    run.orch("merge")
    run.orch("cleanup")
    assert run.orch("diff --task c") == live
    whole = run.orch("diff --stat")
    assert (counts(whole), whole["patch"]) == ({"a.txt": (2, 0), "b.txt": (1, 0), "é.png": (None, None)}, None)


@pytest.mark.engine("sqlite")
def test_a_large_diff_is_cut_unless_it_is_asked_for_whole(team):
    run = Run(team)
    run.finish("a", {f"{n}.txt": "line\n" * 200 for n in range(60)})
    cut, whole = run.orch("diff"), run.orch("diff --whole")
    assert (cut["count"], len(cut["files"]), cut["more"], len(cut["patch"]) < 21_000) == (60, 50, True, True)
    assert (len(whole["files"]), whole["more"], whole["patch"].count("+line\n")) == (60, False, 12_000)


@pytest.mark.engine("sqlite")
def test_people_see_a_files_control_characters_as_text(bare_shell):
    Run(bare_shell).finish("a", {"a.txt": "\x1b[2J[bold]\n"})
    shown = bare_shell.run("orch diff --run s").stdout
    assert ("\x1b[2J" in shown, "[bold]" in shown) == (False, True)


def test_a_task_that_has_had_no_worktree_is_refused(team):
    run = Run(team)
    run.add("a", mode="analysis")
    for line in ("orch diff --run s", "orch diff --run s --task a"):
        team.refused("wrong_state", line)
