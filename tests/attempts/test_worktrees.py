"""What a worktree has, where it is, and what becomes of its branch."""

import itertools
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.code import Run, changes, commit, history, write
from support.credentials import leaks, token
from support.shell import PATIENCE, ROOT, eventually, git, reply_of

pytestmark = pytest.mark.usefixtures("repo")
sqlite = pytest.mark.engine("sqlite")
WORK = {"new.txt": "work\n"}
JEST = "jest@30.5.2"


@sqlite
@pytest.mark.parametrize("tracked", [True, False], ids=["tracked list", "untracked list"])
def test_a_worktree_has_copies_of_the_ignored_files_that_worktreeinclude_names(team, repo, tracked):
    secret = token()
    commit(repo, {".gitignore": ".env\n*.local\ncerts/\ndist/\n"})
    patterns = "# What a new worktree needs\n.env\n*.local\n!big.local\ncerts/\nnotes.txt\napp.txt\nmissing\n"
    (commit if tracked else write)(repo, {".worktreeinclude": patterns})
    named = {".env": f"TOKEN={secret}\n", "api/my app.local": "port\n", "certs/dev/ca.crt": "ca\n"}
    others = {"big.local": "negated\n", "dist/app.js": "not named\n", "notes.txt": "not ignored\n"}
    write(repo, named | others | {"app.txt": "the user's edit\n"})
    run = Run(team, "--setup", "test -e .env || echo too late > order.txt")
    a = run.start("a")
    assert {name: a.read(name) for name in named | others if (a.folder / name).exists()} == named
    assert (a.read("app.txt"), (a.folder / "order.txt").exists()) == ("one\ntwo\nthree\n", False)
    work = WORK | {".gitignore": "dist/\n"}
    a.write(work)
    a.git("add", "--all")
    assert a.delivers() == work
    assert not leaks(secret, history(repo, a.result))
    assert run.orch("cleanup")["kept"] == []
    assert {name: (repo / name).read_text() for name in named} == named


@sqlite
def test_editing_an_included_file_does_not_change_the_users(team, repo):
    commit(repo, {".worktreeinclude": "dist/\n"})
    write(repo, {"dist/local.cfg": "the user's\n"})
    a = Run(team).start("a")
    assert a.read("dist/local.cfg") == "the user's\n"
    a.write({"dist/local.cfg": "the worker's\n"})
    assert (repo / "dist/local.cfg").read_text() == "the user's\n"


def note(tmp_path, who):
    return f'echo "$ORCH_PORT:$ORCH_WORKSPACE" > {tmp_path}/$ORCH_RUN-$ORCH_TASK.{who}'


def noted(path):
    port, _, workspace = path.read_text().rstrip("\n").partition(":")
    assert port.isdigit() and 1024 <= int(port) <= 65526, path.read_text()
    return int(port), Path(workspace)


def test_each_live_attempt_has_ten_ports_of_its_own_whatever_its_run_or_mode(team, repo, tmp_path):
    runs = [Run(team, "--setup", note(tmp_path, "setup"), name=name) for name in "st"]
    runs[0].start("ended").fail()
    check = f"{note(tmp_path, 'check')}; exit 1"
    for run, (task, mode) in itertools.product(runs, [("a", "code"), ("b", "code"), ("c", "analysis")]):
        attempt = run.start(task, "--check", check, mode=mode)
        attempt.write(WORK)
        attempt.refused("check_failed")
    ports, workspaces = zip(*sorted(map(noted, tmp_path.glob("*.check"))), strict=True)
    assert (len(ports), set(workspaces)) == (6, {repo})
    assert all(later - earlier >= 10 for earlier, later in itertools.pairwise(ports)), ports
    assert noted(tmp_path / "s-a.setup") == noted(tmp_path / "s-a.check")


@sqlite
def test_a_loops_commands_get_the_ports_and_the_loops_own_checkout(bare_shell, repo, tmp_path):
    git(tmp_path, "clone", str(repo), "mine")
    run = Run(bare_shell, "--setup", note(tmp_path, "setup"))
    run.add("a", "--recovery-command", f"{note(tmp_path, 'recovery')}; echo x > new.txt")
    run.work(f"{note(tmp_path, 'command')}; cp {tmp_path}/s-a.setup {tmp_path}/first; exit 1", "--once")
    run.work("exit 1")
    assert noted(tmp_path / "s-a.command") == noted(tmp_path / "first")
    assert noted(tmp_path / "s-a.command")[1] == noted(tmp_path / "s-a.recovery")[1] == repo
    run.add("b")
    run.work(f"{note(tmp_path, 'command')}; echo x > b.txt", f"--once --workspace {tmp_path}/mine")
    assert noted(tmp_path / "s-b.command")[1] == noted(tmp_path / "s-b.setup")[1] == tmp_path / "mine"


@sqlite
def test_a_conflict_that_breaks_setup_is_handed_over_and_setup_runs_again_before_the_checks(team, repo):
    commit(repo, {"package.json": '{"needs": []}\n'})
    run = Run(team, "--setup", f"'{sys.executable}' -m json.tool package.json installed.json")
    for task in "ab":
        run.finish(task, {"package.json": f'{{"needs": ["{task}"]}}\n'})
    c = run.start("c", "--after a --after b --check 'grep -q both installed.json'")
    assert "package.json" in c.brief
    assert c.refused("check_failed")["details"]["files"] == ["package.json"]
    c.write({"package.json": "{ both, but not JSON\n"})
    assert "json.tool" in json.dumps(c.refused("check_failed"))
    c.write({"package.json": '{"needs": ["both"]}\n'})
    assert c.delivers() == {"package.json": '{"needs": ["both"]}\n'}


@sqlite
@pytest.mark.parametrize("how", ["deleted", "removed by git", "deleted, then failed"])
def test_a_retry_has_the_workers_commits_though_their_worktree_is_gone(team, repo, how):
    run = Run(team)
    first = run.start("a")
    first.commit(WORK)
    if how == "removed by git":
        git(repo, "worktree", "remove", "--force", "--force", str(first.folder))
    else:
        shutil.rmtree(first.folder)
    if how.endswith("failed"):
        first.fail()
    assert run.retry("a", "--force").delivers() == WORK


@sqlite
@pytest.mark.parametrize("ending", ["done", "fail"])
@pytest.mark.parametrize("command", ["cleanup", "run delete --confirm"])
def test_cleaning_up_leaves_the_users_commit_on_a_finished_tasks_branch(team, repo, ending, command):
    run = Run(team)
    a = run.start("a")
    a.write(WORK)
    getattr(a, ending)()
    git(repo, "switch", "--ignore-other-worktrees", a.branch)
    mine = commit(repo, {"new.txt": "polished\n"})
    run.orch(command)
    assert (git(repo, "rev-parse", a.branch), git(repo, "status", "--porcelain")) == (mine, "")


def test_a_task_that_is_skipped_after_it_was_done_leaves_no_work_behind(team, repo):
    run = Run(team)
    run.finish("a", {"old.txt": "unwanted\n"})
    run.finish("b", {"b.txt": "first\n"}, "--after a")
    run.finish("c", {"c.txt": "first\n"}, "--after b")
    retried = run.orch("retry --task a --force")
    run.orch("task skip --task a")
    for task in "bc":
        attempt = run.claim()
        assert not (attempt.folder / "old.txt").exists()
        attempt.write({f"{task}.txt": "second\n"})
        attempt.done()
    assert changes(repo, run.orch("merge")["commit"]) == {"b.txt": "second\n", "c.txt": "second\n"}
    assert (sorted(retried["restarted"]), retried["cancelled"]) == (["b", "c"], [])


@sqlite
def test_a_forced_retry_names_the_dependents_that_it_cancels(team):
    run = Run(team)
    run.finish("a", WORK)
    run.start("live", "--after a")
    run.orch("task add --task dropped")
    run.orch("task add --task skipped --after a --after dropped")
    run.orch("task skip --task skipped")
    run.orch("cancel --task dropped")
    retried = run.orch("retry --task a --force")
    assert run.task("skipped")["status"] == "cancelled"
    assert (retried["restarted"], retried["cancelled"]) == (["live"], ["skipped"])


@sqlite
def test_a_deleted_runs_name_can_be_used_again_and_its_result_stays(team, repo):
    results = []
    for name in ("first", "second", "third"):
        run = Run(team)
        run.finish("a", {f"{name}.txt": "x"})
        merged = run.orch("merge")
        assert changes(repo, merged["branch"]) == {f"{name}.txt": "x"}
        assert run.orch("merge")["commit"] == merged["commit"]
        results.append(merged["commit"])
        run.orch("run delete --confirm")
    assert all(git(repo, "branch", "--contains", result) for result in results)


def seen_while_a_loop_works(shell, tmp_path, name, look):
    """The agent writes the file `name`, and waits for `look`. Returns what that saw, and the agent's folder."""
    run = Run(shell)
    run.add("a")
    wait = f"touch {tmp_path}/working; until [ -e {tmp_path}/seen ]; do sleep 0.02; done"
    loop = run.loop(f"echo 'not finished (' > {name}; {wait}")
    try:
        eventually((tmp_path / "working").exists)
        seen = look()
    finally:
        (tmp_path / "seen").touch()
    [thread] = reply_of(loop)["data"]["threads"]
    assert thread["status"] == "done"
    return seen, Path(shell(f"inbox show --thread {thread['thread_id']}")["workspace"]["path"])


@sqlite
def test_the_users_pytest_finds_none_of_the_agents_files(bare_shell, repo, tmp_path):
    # A project that sets norecursedirs has replaced the default, which is all that skips dot-folders.
    commit(repo, {"pytest.ini": "[pytest]\nnorecursedirs = dist\n", "test_mine.py": "def test_mine(): ...\n"})
    bare_shell.env["XDG_STATE_HOME"] = str(tmp_path / "xdg")

    def look():
        pytest_env = bare_shell.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
        walked = [path.relative_to(repo) for path in repo.rglob("test_*.py")]
        return walked, bare_shell.run("pytest -q -p no:cacheprovider", env=pytest_env)

    (walked, tested), folder = seen_while_a_loop_works(bare_shell, tmp_path, "test_agents.py", look)
    assert (tested.returncode, "1 passed" in tested.stdout) == (0, True), tested.stdout
    assert walked == [Path("test_mine.py")]
    assert folder.is_relative_to(tmp_path / "xdg/orch-inbox")
    assert (bare_shell("orch cleanup --run s")["kept"], folder.exists()) == ([], False)


@sqlite
@pytest.mark.slow
def test_the_users_jest_finds_none_of_the_agents_files(bare_shell, repo, tmp_path):
    tools = ROOT / ".tools" / JEST
    if not (jest := tools / "node_modules/.bin/jest").exists():
        quietly = ["--ignore-scripts", "--no-save", "--no-package-lock", "--no-audit", "--no-fund"]
        subprocess.run(["npm", "install", "--prefix", tools, *quietly, JEST], check=True, timeout=10 * PATIENCE)
    commit(repo, {"package.json": '{"name": "shop"}\n', "mine.test.js": "test('mine', () => {});\n"})
    line = f"'{jest}' --json --runInBand --no-watchman --cacheDirectory {tmp_path}/jest"
    tested, _ = seen_while_a_loop_works(bare_shell, tmp_path, "agents.test.js", lambda: bare_shell.run(line))
    assert [Path(suite["name"]) for suite in json.loads(tested.stdout)["testResults"]] == [repo / "mine.test.js"]
    assert (tested.returncode, "collision" in tested.stderr) == (0, False), tested.stderr


@sqlite
@pytest.mark.slow
def test_two_projects_with_the_same_names_do_not_share_a_loops_worktree(bare_shell, repo, tmp_path):
    bare_shell.env["XDG_STATE_HOME"] = str(tmp_path / "xdg")
    git(tmp_path, "clone", str(repo), f"other/{repo.name}")
    runs = {}
    for project in (repo, tmp_path / "other" / repo.name):
        bare_shell.folder, bare_shell.env["ORCH_DB"] = project, str(project / ".orch/coord.db")
        run = Run(bare_shell)
        run.add("a")
        [thread] = run.work("pwd -P > new.txt")
        runs[project] = Path(bare_shell(f"inbox show --thread {thread['thread_id']}")["workspace"]["path"])
    bare_shell("orch run delete --run s --confirm")
    assert all(folder.is_relative_to(tmp_path / "xdg/orch-inbox") for folder in runs.values())
    assert [folder.exists() for folder in runs.values()] == [True, False]


@pytest.mark.engine("sqlite")
def test_a_worker_whose_sandbox_makes_git_read_only_is_told_so_and_fails_no_task(bare_shell):
    def sandboxed(line):
        script = f"mount --bind -o ro .git .git && {line} --json"
        return bare_shell.run(f"unshare --map-root-user --mount sh -c {shlex.quote(script)}")

    if sandboxed("true").returncode:
        pytest.skip("needs user namespaces")
    run = Run(bare_shell)
    run.add("a")
    assert json.loads(sandboxed("inbox claim --agent w").stdout)["error"]["code"] == "cannot_start"
    attempt = run.claim()
    attempt.write({"new.txt": "work\n"})
    assert "sandbox" in json.loads(sandboxed(attempt.done_line).stdout)["error"]["hint"]
    assert attempt.delivers() == {"new.txt": "work\n"}
