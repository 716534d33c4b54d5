"""Nothing is left out silently, and what is left out is never cleaned away."""

import re
import shutil
from pathlib import Path

import pytest
from support.code import Run, changes, commit, write
from support.credentials import token
from support.shell import git

pytestmark = pytest.mark.usefixtures("repo")
sqlite = pytest.mark.engine("sqlite")
WORK = {"new.txt": "work\n"}


def test_each_kind_raises_a_concern_is_listed_by_merge_and_survives(team, repo):
    commit(repo, {".gitignore": "lib/\n"})
    run = Run(team)
    run.finish("first", WORK)
    cases = [
        ("credential", "", "code", "deploy.cfg", f"token = {token()}\n"),
        ("output", "--output src/lib/util.py", "code", "src/lib/util.py", "def util(): ...\n"),
        ("docs", "--after first", "analysis", "DOCS.md", "How it works\n"),
        ("edit", "--after first", "analysis", "app.txt", "A reviewer's fix\n"),
    ]
    expected, files, work = [], {}, dict(WORK)
    for task, flags, mode, path, text in cases:
        attempt = run.start(task, flags, mode=mode)
        rest = {f"{task}.txt": "work\n"} if mode == "code" else {}
        attempt.write({path: text} | rest)
        reply = attempt.done()
        assert (reply.get("left_out"), path in " ".join(reply["task"]["concerns"])) == ([path], True), task
        expected.append((task, path, attempt.folder))
        files[attempt.folder / path] = text
        work |= rest
    for cleaned in (False, True):
        if cleaned:
            assert [place["task_id"] for place in run.orch("cleanup")["removed"]] == ["first"]
        merged = run.orch("merge")
        assert changes(repo, merged["commit"]) == work
        listed = [(each["task_id"], each["path"], Path(each["folder"])) for each in merged["left_out"]]
        assert sorted(listed) == sorted(expected)
    run.orch("run delete --confirm")
    assert {path: path.read_text() for path in files} == files


@sqlite
@pytest.mark.parametrize("staged", [False, True], ids=["untracked", "staged"])
def test_a_nested_repository_is_left_out_and_kept(team, repo, staged):
    run = Run(team)
    a = run.start("a")
    a.git("init", "inner")
    commit(a.folder / "inner", {"only-here.txt": "x"})
    a.write(WORK)
    if staged:
        a.git("add", "--all")
    reply = a.done()
    assert changes(repo, a.result) == WORK
    assert [path.rstrip("/") for path in reply["left_out"]] == ["inner"]
    assert "inner" in " ".join(reply["task"]["concerns"])
    assert [each["path"].rstrip("/") for each in run.orch("merge")["left_out"]] == ["inner"]
    run.orch("run delete --confirm")
    assert git(a.folder / "inner", "show", "HEAD:only-here.txt") == "x"


@sqlite
def test_an_analysis_tasks_own_commit_is_left_out_but_its_checks_litter_is_not(team):
    run = Run(team)
    run.finish("a", WORK)
    review = run.start("review", "--after a --check 'echo x > .coverage'", mode="analysis")
    review.commit({"DOCS.md": "How it works\n"})
    assert review.done().get("left_out") == ["DOCS.md"]
    run.orch("run delete --confirm")
    assert review.read("DOCS.md") == "How it works\n"


@sqlite
def test_an_ignored_file_is_committed_if_it_is_included(team, repo):
    run = Run(team)
    a = run.start("a", "--output dist/app.js")
    a.write({"dist/app.js": "built\n", "dist/app.css": "built\n", "dist/cache": "junk\n"})
    reply = a.done("--include", "dist/app.js", "--include", "dist/app.css")
    assert changes(repo, a.result) == {"dist/app.js": "built\n", "dist/app.css": "built\n"}
    assert (reply.get("left_out", []), "dist/app.js" in " ".join(reply["task"]["concerns"])) == ([], True)
    assert (run.orch("merge")["left_out"], run.orch("cleanup")["kept"]) == ([], [])


@sqlite
def test_include_is_relative_to_the_workers_folder(team, repo):
    commit(repo, {"web/index.html": "page\n"})
    a = Run(team, "--workspace", repo / "web").start("a")
    a.write({"dist/app.js": "built\n"})
    a.done("--include", "dist/app.js")
    assert changes(repo, a.result) == {"web/dist/app.js": "built\n"}


@sqlite
@pytest.mark.parametrize("mode", ["code", "analysis"])
def test_a_brief_gives_the_full_path_of_each_dependencys_outputs_and_artifacts(team, mode):
    run = Run(team)
    a = run.start("a", "--output new.txt --output dist/app.js", mode=mode)
    files = WORK | {"dist/app.js": "built\n", "dist/report.html": "report\n"}
    a.write(files)
    a.done("--artifact", "dist/report.html")
    b = run.start("b", "--after a")
    for name, text in files.items():
        named = [path for path in (a.folder / name, b.folder / name) if str(path) in b.brief]
        assert {path.read_text() for path in named} == {text}, (name, b.brief)


@sqlite
@pytest.mark.parametrize(("first", "second"), [("code", "shared"), ("shared", "code"), ("code", "code")])
def test_a_brief_says_when_a_dependencys_changes_are_not_in_the_folder(team, first, second):
    run = Run(team)
    a = run.start("a", mode=first)
    a.write(WORK)
    a.done()
    b = run.start("b", "--after a", mode=second)
    assert (b.folder / "new.txt").exists() == (first == second)
    assert bool(re.search(r"\bnot in (this|your)\b[^.\n]*\b(folder|worktree)", b.brief)) == (first != second), b.brief


@sqlite
def test_code_tasks_are_refused_in_a_workspace_that_git_ignores(team, repo):
    write(repo, {"dist/site/index.html": "page\n"})
    run = Run(team, "--workspace", repo / "dist/site")
    error = team.refused("invalid_input", "orch task add --run s --task a --execution-mode code")
    assert "ignore" in error["message"]
    run.orch("task add --task a")
    team.refused("invalid_input", "orch dispatch --run s --task a --execution-mode code")
    run.orch("dispatch --task a --execution-mode shared")
    assert run.claim().folder == repo / "dist/site"


@sqlite
def test_ignored_files_are_named_and_the_small_ones_are_rescued(team, repo):
    commit(repo, {".gitignore": "*.log\nnode_modules/\n"})
    run = Run(team, "--setup", "echo set-up > setup.log")
    attempt = run.start("a")
    attempt.write(WORK | {"notes.log": "mine\n", "huge.log": "x" * 25_000_000, "node_modules/a/index.js": "cache\n"})
    assert attempt.done()["ignored"] == ["huge.log", "notes.log"]
    [removed] = run.orch("cleanup")["removed"]
    assert {path.name: path.read_text() for path in Path(removed["rescued"]).iterdir()} == {"notes.log": "mine\n"}
    assert removed["dropped"] == ["huge.log"]


@sqlite
def test_so_is_what_the_worker_changed_among_the_ignored_files_of_set_up(team, repo):
    commit(repo, {".gitignore": "build/\n.env\n"})
    run = Run(team, "--setup", "mkdir build; echo made > build/made; echo A=1 > .env")
    mine = {"build/mine.txt": "mine\n", ".env": "A=2\n"}
    run.finish("a", WORK | mine)
    rescued = Path(run.orch("cleanup")["removed"][0]["rescued"])
    assert {str(path.relative_to(rescued)): path.read_text() for path in rescued.rglob("*") if path.is_file()} == mine


@sqlite
@pytest.mark.parametrize(("check", "path"), [("git clean -fdq", "new.txt"), ("git checkout -- .", "app.txt")])
def test_work_that_a_check_undoes_is_named_and_a_copy_is_kept(team, check, path):
    attempt = Run(team).start("a", "--check", check)
    attempt.write({"new.txt": "mine\n", "app.txt": "mine\n"})
    [concern] = attempt.done()["task"]["concerns"]
    assert f"reverted the work in: {path}." in concern
    assert Path(concern.rpartition(" are in ")[2].removesuffix("."), path).read_text() == "mine\n"


@sqlite
def test_cleanup_says_where_it_put_work_that_came_after_done(team, repo):
    run = Run(team)
    run.finish("a", WORK).write({"forgot.txt": "late\n"})
    [where] = run.orch("cleanup")["removed"][0]["set_aside"]
    assert git(repo, "show", f"{where.removeprefix('the branch ')}:forgot.txt") == "late"


@sqlite
def test_a_task_whose_only_work_is_a_nested_repository_is_told_how_to_deliver_it(team):
    attempt = Run(team).start("a")
    attempt.git("init", "app")
    attempt.write({"app/index.js": "js\n"})
    assert "Delete app/.git" in attempt.refused("not_delivered")["hint"]
    assert "Delete app/.git" in team.refused("invalid_input", attempt.done_line, "--include", "app")["hint"]
    shutil.rmtree(attempt.folder / "app/.git")
    assert attempt.delivers() == {"app/index.js": "js\n"}
