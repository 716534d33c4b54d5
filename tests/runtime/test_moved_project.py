"""A project that is renamed or copied in the middle of a run, and a workspace that goes missing."""

import os
import subprocess
from pathlib import Path

import pytest
from support.shell import Shell, git

CODE = "--execution-mode code --dispatch"
pytestmark = pytest.mark.engine("sqlite")


class Project:
    """Runs commands in a project's folder, on the database inside it."""

    def __init__(self, root, flags):
        self.root = root
        self._flags = flags
        self._shell = Shell(root, "")
        del self._shell.env["ORCH_DB"]

    def __call__(self, line):
        return self._shell(f"{line} {self._flags}")

    def renamed(self, name):
        return Project(self.root.rename(self.root.with_name(name)), self._flags)

    def copied(self, name):
        subprocess.run(["cp", "-a", self.root, self.root.with_name(name)], check=True)
        return Project(self.root.with_name(name), self._flags)

    def begin(self, task):
        """Claim the next task and edit a file. Returns the thread, and its folder within the project."""
        claimed = self("inbox claim --agent w")
        assert claimed["thread"]["task_id"] == task
        worktree = Path(claimed["workspace"]["path"]).relative_to(self.root)
        (self.root / worktree / f"{task}.txt").write_text(task)
        return claimed["thread"]["thread_id"], worktree

    def done(self, thread):
        assert self(f"inbox done --agent w --thread {thread} --summary ok")["task"]["concerns"] == []

    def merged(self):
        """The files that the run's result adds."""
        result = self("orch merge --run r")["branch"]
        names = git(self.root, "diff", "--name-only", "main", result).splitlines()
        return {name: git(self.root, "show", f"{result}:{name}") for name in names}

    def files(self):
        """Every byte of it, with git's refs and its records of the worktrees."""
        return {
            str(path): os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            for path in self.root.rglob("*")
        }

    def worktrees(self):
        listed = git(self.root, "worktree", "list", "--porcelain").splitlines()
        return [Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree ")]


@pytest.fixture(params=["", "--db state/team.db"], ids=["default database", "--db"])
def project(request, repo):
    """Its run has the done task `first`, and `live` and `pending` on offer, which `last` waits for."""
    project = Project(repo, request.param)
    project("orch run create --run r")
    for task in ("first", "live", "pending", "last --after first --after live --after pending"):
        project(f"orch task add --run r --task {task} {CODE}")
    project.done(project.begin("first")[0])
    return project


def each_with_its_name(*tasks):
    return {f"{task}.txt": task for task in tasks}


def finish(project, live):
    project.done(live)
    for task in ("pending", "last"):
        project.done(project.begin(task)[0])
    assert project.merged() == each_with_its_name("first", "live", "pending", "last")
    assert [task["attempt_no"] for task in project("orch status")["tasks"]] == [1] * 4
    assert project("orch cleanup --run r")["kept"] == []
    assert project.worktrees() == [project.root]
    project("orch doctor")


def test_a_run_goes_on_after_its_project_is_renamed(project):
    live, worktree = project.begin("live")
    moved = project.renamed("another name")
    assert moved(f"inbox show --thread {live}")["workspace"]["path"] == str(moved.root / worktree)
    assert git(moved.root / worktree, "status", "--porcelain") == "?? live.txt"
    assert moved("orch status")["run"]["workspace"] == str(moved.root)
    finish(moved, live)
    assert not project.root.exists()


def test_a_claim_may_be_the_first_call_after_the_renaming(project):
    live, _ = project.begin("live")
    moved = project.renamed("another name")
    for thread in (moved.begin("pending")[0], live):
        moved.done(thread)
    assert moved.merged() == each_with_its_name("first", "live", "pending")


@pytest.mark.parametrize("meanwhile", ["a link takes the old name", "git prunes the worktrees"])
def test_a_run_goes_on_whatever_happens_between_the_renaming_and_the_next_call(project, meanwhile):
    live, _ = project.begin("live")
    moved = project.renamed("another name")
    if "link" in meanwhile:
        project.root.symlink_to(moved.root)
    else:
        git(moved.root, "worktree", "prune")
    finish(moved, live)


@pytest.mark.parametrize("project", [""], indirect=True)
@pytest.mark.parametrize("how", [Project.renamed, Project.copied])
def test_the_first_call_may_come_from_inside_a_worktree(project, how):
    live, worktree = project.begin("live")
    moved = how(project, "another name")
    Project(moved.root / worktree, "").done(live)
    assert moved.merged() == each_with_its_name("first", "live")


def test_a_copy_works_by_itself_and_leaves_the_original_untouched(project):
    live, worktree = project.begin("live")
    copy, before = project.copied("a copy"), project.files()
    (copy.root / worktree / "copy.txt").write_text("copy")
    copy.done(live)
    assert project.files() == before
    assert copy.merged() == each_with_its_name("first", "live", "copy")
    assert copy("orch cleanup --run r")["kept"] == []
    assert copy.worktrees() == [copy.root]
    copy.begin("pending")
    assert copy("orch run delete --run r --confirm")["kept"] == []
    assert copy.worktrees() == [copy.root]
    assert project.files() == before
    finish(project, live)


def test_deleting_the_run_may_be_the_first_call_in_a_copy(project):
    live, worktree = project.begin("live")
    copy, before = project.copied("a copy"), project.files()
    copy("orch run delete --run r --confirm")
    assert project.files() == before
    assert not (copy.root / worktree).exists()
    assert git(copy.root, "show", "orch/r/live-1:live.txt") == "live"
    finish(project, live)


@pytest.mark.parametrize("mode", ["code", "shared"])
def test_a_missing_workspace_holds_up_only_its_own_run_and_fails_nothing(team, repo, tmp_path, mode):
    workspace = tmp_path / "elsewhere"
    git(tmp_path, "clone", str(repo), str(workspace))
    team("orch run create --run away --workspace", workspace)
    for task in "ab":
        team(f"orch task add --run away --task {task} --execution-mode {mode} --priority 9 --dispatch")
    team.add("here", "--dispatch")
    unplugged = workspace.rename(tmp_path / "unplugged")

    assert team("inbox claim --agent w")["thread"]["task_id"] == "here"
    for flags in ("", "--run away"):
        assert str(workspace) in team.refused("cannot_start", f"inbox claim --agent w {flags}")["message"]
    assert [task["status"] for task in team("orch status --run away")["tasks"]] == ["dispatched"] * 2
    assert any(str(workspace) in warning for warning in team("orch doctor")["warnings"])

    unplugged.rename(workspace)
    thread = team("inbox claim --agent w")["thread"]
    assert (thread["task_id"], thread["attempt_no"]) == ("a", 1)
    assert not any(str(workspace) in warning for warning in team("orch doctor")["warnings"])
