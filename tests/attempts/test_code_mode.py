"""Worktrees, commits, merging and cleaning up, with real git."""

from pathlib import Path

import pytest
from support.shell import git

CODE = "--execution-mode code --dispatch"
pytestmark = pytest.mark.usefixtures("repo")


def claim(team):
    claimed = team("inbox claim --agent w")
    return claimed["thread"]["thread_id"], Path(claimed["workspace"]["path"])


def change(team, task, files, flags=""):
    team.add(task, f"{CODE} {flags}")
    thread, folder = claim(team)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return team.done(thread), folder


def files_on(repo, branch):
    return set(git(repo, "ls-tree", "-r", "--name-only", branch).splitlines()) - {"app.txt", ".gitignore"}


def test_results_flow_downstream_and_merge_without_touching_the_checkout(team, repo):
    for hook in ("pre-commit", "post-checkout", "reference-transaction", "pre-merge-commit"):
        (repo / ".git/hooks" / hook).write_text("#!/bin/sh\nexit 1\n")
        (repo / ".git/hooks" / hook).chmod(0o755)
    git(repo, "config", "commit.gpgSign", "true")
    git(repo, "config", "merge.ff", "only")
    (repo / "app.txt").write_text("staged")
    git(repo, "add", "app.txt")
    (repo / "app.txt").write_text("my edit")
    before = git(repo, "status", "--porcelain=2", "--branch", "--show-stash")

    change(team, "a", {"a.txt": "a"})
    change(team, "b", {"b.txt": "b"})
    change(team, "e", {"e.txt": "e"})
    team.add("review", "--after a --after b --dispatch")
    thread, folder = claim(team)
    assert {path.name for path in folder.glob("?.txt")} == {"a.txt", "b.txt"}
    team.done(thread)
    change(team, "c", {"c.txt": "c"}, "--after review")
    merged = team("orch merge --run r")
    assert (merged["branch"], merged["merged"]) == ("orch/r/result", ["e", "c"])
    assert team("orch merge --run r")["commit"] == merged["commit"]
    assert files_on(repo, "orch/r/result") == {"a.txt", "b.txt", "c.txt", "e.txt"}
    assert team("orch cleanup --run r")["kept"] == []
    assert len(git(repo, "worktree", "list").splitlines()) == 1
    assert git(repo, "status", "--porcelain=2", "--branch", "--show-stash") == before
    assert (repo / "app.txt").read_text() == "my edit"


def test_a_conflict_is_named_and_its_hint_leads_to_a_merge(team, repo):
    change(team, "bystander", {"other.txt": "x"})
    for name in ("a", "b", "c"):
        change(team, name, {"app.txt": f"{name}\n"})
    for _ in range(2):
        error = team.refused("merge_conflict", "orch merge --run r")
        assert "bystander" not in error["details"]["tasks"]
        assert error["details"]["files"] == ["app.txt"]
        task = team(error["hint"])["task"]["task_id"]
        thread, folder = claim(team)
        assert git(folder, "rev-parse", "MERGE_HEAD")
        team.fail(thread)  # the markers are committed, and must not be forgotten
        team(f"orch retry --run r --task {task}")
        thread, folder = claim(team)
        assert "conflicts in `app.txt`" in team.show(thread)["brief"]
        team.refused("check_failed", f"inbox done --agent w --thread {thread} --summary ok")
        (folder / "app.txt").write_text(f"{task}\n")
        team.done(thread)
    team("orch merge --run r")
    assert git(repo, "show", "orch/r/result:app.txt") == "resolve-2"


@pytest.mark.parametrize("how", ["fail", "stale", "force"])
def test_a_retry_goes_on_from_the_last_work_unless_fresh(team, repo, how):
    team.add("a", f"{CODE} --max-attempts 2")
    thread, folder = claim(team)
    (folder / "half.txt").write_text("half")
    (Path(git(folder, "rev-parse", "--absolute-git-dir")) / "index.lock").touch()  # as a killed git leaves it
    if how == "fail":
        team.fail(thread)
    elif how == "force":
        team("orch retry --run r --task a --force")
    else:
        for _ in range(2):
            team.passes("1h")
            team.status()
    assert (claim(team)[1] / "half.txt").exists()
    team("orch retry --run r --task a --force --fresh")
    assert not (claim(team)[1] / "half.txt").exists()
    assert files_on(repo, "orch/r/a-1") == files_on(repo, "orch/r/a-2") == {"half.txt"}


def test_credentials_are_left_out_named_and_never_cleaned_away(team, repo):
    files = {".env": "KEY=1", "keys/Server.P12": "k", ".env.example": "KEY=", "*.txt": "x"}
    reply, folder = change(team, "a", files)
    assert reply["left_out"] == [".env", "keys/Server.P12"]
    assert files_on(repo, "orch/r/a-1") == {".env.example", "*.txt"}
    _, built = change(team, "b", {"dist/app.js": "js"}, "--output dist/app.js")
    change(team, "c", {"dist/cache": "junk", "c.txt": "c"})
    team.add("review", "--after c --dispatch")
    thread, review = claim(team)
    (review / "notes.md").write_text("notes")
    team.done(thread)
    cleaned = team("orch cleanup --run r")
    assert [place["task_id"] for place in cleaned["removed"]] == ["c"]
    assert {Path(place["path"]): place["files"] for place in cleaned["kept"]} == {
        folder: [".env", "keys/Server.P12"],
        built: ["dist/app.js"],
        review: ["notes.md"],
    }


def test_head_is_recorded_wherever_the_worker_moved_it_and_no_other_branch_moves(team, repo):
    git(repo, "branch", "develop")
    team.add("a", CODE)
    thread, folder = claim(team)
    git(folder, "switch", "develop")
    (folder / "new.txt").write_text("x")
    commit = team.done(thread)["thread"]["commit"]
    assert (git(repo, "rev-parse", "orch/r/a-1"), files_on(repo, commit), files_on(repo, "develop")) == (
        commit,
        {"new.txt"},
        set(),
    )


def test_a_worktree_that_lost_its_link_does_not_commit_the_users_checkout(team, repo):
    team.add("a", CODE)
    thread, folder = claim(team)
    (folder / ".git").unlink()
    (repo / "mine.txt").write_text("x")
    team.refused("storage", f"inbox done --agent w --thread {thread} --summary ok")
    assert (git(repo, "status", "--porcelain"), git(repo, "branch", "--show-current")) == ("?? mine.txt", "main")


def test_merge_refuses_a_branch_that_is_in_use_or_has_other_commits(team, repo):
    change(team, "a", {"a.txt": "a"})
    team.add("later")
    assert team("orch merge --run r")["unfinished"] == 1
    git(repo, "switch", "orch/r/result")
    assert "checked out" in team.refused("wrong_state", "orch merge --run r")["message"]
    git(repo, "commit", "--allow-empty", "-m", "Mine")
    git(repo, "switch", "main")
    team.refused("wrong_state", "orch merge --run r")
    assert git(repo, "log", "-1", "--format=%s", "orch/r/result") == "Mine"


def test_a_run_of_the_same_name_keeps_the_old_branches(team, repo):
    change(team, "a", {"old.txt": "x"})
    team("orch run delete --run r --confirm")
    team("orch run create --run r")
    change(team, "a", {"new.txt": "x"})
    assert files_on(repo, "orch/r/a-1") == {"old.txt"}
    assert files_on(repo, team("orch merge --run r")["branch"]) == {"new.txt"}


def test_a_failed_setup_fails_the_attempt_and_the_queue_moves_on(team):
    team("orch run create --run s --setup 'test $ORCH_TASK = good || { echo no network; exit 1; }; touch ready'")
    for task in ("bad", "good"):
        team(f"orch task add --run s --task {task} {CODE}")
    assert (claim(team)[1] / "ready").exists()
    bad = team("orch status --run s")["tasks"][0]
    assert (bad["status"], "no network" in bad["summary"]) == ("failed", True)


def test_a_leader_in_a_linked_worktree_starts_from_its_own_head_or_the_base(team, repo, tmp_path, monkeypatch):
    linked = tmp_path / "linked"
    git(repo, "worktree", "add", str(linked))
    git(linked, "commit", "--allow-empty", "-m", "Ahead")
    monkeypatch.chdir(linked)
    for run, flags, subject in (("here", "", "Ahead"), ("there", "--base main", "First")):
        team(f"orch run create --run {run} {flags}")
        team(f"orch task add --run {run} --task a {CODE}")
        assert git(claim(team)[1], "log", "-1", "--format=%s") == subject
    team.refused("invalid_input", "orch run create --base nope")


def test_code_mode_needs_a_commit(team, tmp_path):
    (tmp_path / "plain").mkdir()
    team(f"orch run create --run s --workspace {tmp_path}/plain")
    add = f"orch task add --run s --task a {CODE}"
    assert "not in a git repository" in team.refused("invalid_input", add)["message"]
    git(tmp_path / "plain", "init")
    assert "no commit yet" in team.refused("invalid_input", add)["message"]
    git(tmp_path / "plain", "commit", "--allow-empty", "-m", "First")
    team(add)


def test_work_dropped_by_fresh_does_not_come_back_through_a_dependent(team, repo):
    change(team, "a", {"bad.txt": "x"})
    change(team, "b", {"b.txt": "x"}, "--after a")
    team("orch retry --run r --task a --force --fresh")
    for name in ("good.txt", "b.txt"):
        thread, folder = claim(team)
        (folder / name).write_text("x")
        team.done(thread)
    assert files_on(repo, team("orch merge --run r")["branch"]) == {"good.txt", "b.txt"}


def test_what_a_worker_staged_blindly_is_neither_leaked_nor_cleaned_away(team, repo):
    team.add("a", CODE)
    thread, folder = claim(team)
    git(folder, "init", "inner")
    git(folder / "inner", "commit", "--allow-empty", "-m", "Only here")
    (folder / ".ssh").mkdir()
    (folder / ".ssh/deploy").write_text("key")
    (folder / "work.txt").write_text("work")
    git(folder, "add", "--all")
    assert team.done(thread)["left_out"] == [".ssh/deploy", "inner"]
    assert team("orch cleanup --run r")["kept"][0]["files"] == [".ssh/deploy", "inner"]


def test_a_conflict_is_not_lost_by_moving_the_file_or_by_its_being_binary(team):
    for name in "ab":
        change(team, name, {"app.txt": name, "logo.png": f"\0{name}"})
    team.add("c", f"{CODE} --after a --after b")
    thread, folder = claim(team)
    (folder / "app.txt").rename(folder / "moved.txt")
    assert team.refused("check_failed", f"inbox done --agent w --thread {thread} --summary ok")["details"]["files"] == [
        "moved.txt"
    ]
    (folder / "moved.txt").write_text("ab")
    assert team.done(thread)["task"]["concerns"] == ["Only one side of the conflict was kept in: logo.png"]


def test_a_workspace_that_is_a_subfolder_is_that_subfolder_of_the_worktree(team, repo):
    (repo / "web").mkdir()
    team("orch run create --run s --workspace web")
    team(f"orch task add --run s --task a {CODE} --output page.txt")
    thread, folder = claim(team)
    (folder / "page.txt").write_text("x")
    assert files_on(repo, team.done(thread)["commit"]) == {"web/page.txt"}
