"""A worktree has the repository's submodules, and work in one is never lost."""

import pytest
from support.code import Run, changes, commit, export
from support.shell import git

pytestmark = [pytest.mark.usefixtures("library"), pytest.mark.engine("sqlite")]
WORK = {"new.txt": "work\n"}


def new_repository(folder, files):
    git(folder.parent, "init", "--initial-branch", "main", folder.name)
    commit(folder, files)
    return folder


@pytest.fixture
def library(team, repo, tmp_path, monkeypatch):
    """The origin of the submodule `vendor/lib`."""
    (tmp_path / "gitconfig").write_text('[protocol "file"]\n\tallow = always\n')
    export(team, monkeypatch, GIT_CONFIG_GLOBAL=tmp_path / "gitconfig")
    library = new_repository(tmp_path / "library", {"lib.txt": "library\n"})
    git(repo, "submodule", "add", str(library), "vendor/lib")
    commit(repo, {})
    return library


def test_a_worktree_has_them_all_before_setup_and_the_users_are_untouched(team, repo, library, tmp_path):
    git(library, "submodule", "add", str(new_repository(tmp_path / "inner", {"inner.txt": "inner\n"})), "inner")
    commit(library, {})
    git(repo, "submodule", "update", "--remote")
    commit(repo, {})
    git(repo, "submodule", "update", "--init", "--recursive")
    (repo / "vendor/lib/lib.txt").write_text("the user's edit\n")
    before = git(repo, "status", "--porcelain=2"), git(repo, "submodule", "status", "--recursive")

    run = Run(team, "--setup", "cp vendor/lib/lib.txt at-setup.txt || true")
    a = run.start("a")
    assert (a.read("vendor/lib/inner/inner.txt"), a.read("at-setup.txt")) == ("inner\n", "library\n")
    a.write(WORK)
    assert a.delivers() == WORK
    review = run.start("review", "--after a", mode="analysis")
    assert review.read("vendor/lib/lib.txt") == "library\n"
    assert review.done()["task"]["concerns"] == []
    assert (run.orch("cleanup")["kept"], a.folder.exists()) == ([], False)
    assert (git(repo, "status", "--porcelain=2"), git(repo, "submodule", "status", "--recursive")) == before


def work_in_submodule(attempt, how):
    """Returns the file that holds the work."""
    if how != "new file":
        attempt.git("submodule", "update", "--init")
    path = "vendor/lib/patch.txt" if how == "new file" else "vendor/lib/lib.txt"
    attempt.write(WORK | {path: "patched\n"})
    if how == "commit":
        commit(attempt.folder / "vendor/lib", {})
    return path


@pytest.mark.parametrize("how", ["new file", "edit", "edit that git is told to ignore", "commit"])
def test_work_in_a_submodule_is_outside_the_commit(team, repo, how):
    if how.endswith("ignore"):
        git(repo, "config", "--file", ".gitmodules", "submodule.vendor/lib.ignore", "all")
        commit(repo, {})
    a = Run(team).start("a")
    path = work_in_submodule(a, how)
    assert a.not_delivered("outside_commit") in ([path], ["vendor/lib"])
    (a.folder / path).rename(a.folder / "patch.txt")
    a.git("submodule", "update", "--init", "--force")
    assert a.delivers() == WORK | {"patch.txt": "patched\n"}


@pytest.mark.parametrize("how", ["new file", "edit", "commit"])
def test_no_clean_up_deletes_the_only_copy_of_work_in_a_submodule(team, how):
    run = Run(team)
    a = run.start("a")
    path = work_in_submodule(a, how)
    a.fail()
    assert [place["task_id"] for place in run.orch("cleanup")["kept"]] == ["a"]
    run.orch("run delete --confirm")
    assert a.read(path) == "patched\n"


def test_moving_a_submodule_to_a_published_commit_is_work_and_a_dependent_gets_it(team, repo, library):
    run = Run(team)
    newer = commit(library, {"lib.txt": "newer\n"})
    a = run.start("a")
    a.git("submodule", "update", "--init", "--remote")
    assert a.delivers() == {"vendor/lib": newer}
    run.finish("b", WORK)
    c = run.start("c", "--after b --after a")
    assert c.read("vendor/lib/lib.txt") == "newer\n"
    c.write({"c.txt": "c\n"})
    c.done()
    assert changes(repo, run.orch("merge")["commit"]) == WORK | {"vendor/lib": newer, "c.txt": "c\n"}


def test_what_setup_or_a_check_leaves_in_a_submodule_is_not_work(team):
    run = Run(team, "--setup", "echo x > vendor/lib/built.o")
    a = run.start("a", "--check 'echo x > vendor/lib/.coverage; grep -q work new.txt'")
    assert a.read("vendor/lib/lib.txt") == "library\n"
    a.write({"new.txt": "draft\n"})
    a.refused("check_failed")
    a.write(WORK)
    assert a.delivers() == WORK
