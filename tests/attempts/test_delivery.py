"""`done` delivers all of the worker's work, or is refused with a cause that the worker can mend."""

import pytest
from support.code import MARKERS, Run, changes, commit, write
from support.shell import eventually, git, reply_of

pytestmark = pytest.mark.usefixtures("repo")
sqlite = pytest.mark.engine("sqlite")
WORK = {"new.txt": "work\n"}


def test_a_task_that_changed_nothing_must_say_so_and_is_not_merged(team):
    run = Run(team)
    run.finish("busy", WORK)
    idle = run.start("idle")
    error = idle.refused("not_delivered")
    assert (error["details"]["cause"], "--no-changes" in error["hint"]) == ("no_changes", True)
    assert idle.done("--no-changes")["task"]["concerns"] == []
    assert run.orch("merge")["merged"] == ["busy"]


@sqlite
@pytest.mark.parametrize("how", ["in the checkout", "undone", "empty commit", "ignored", "by-products", "upstream's"])
def test_what_only_looks_like_a_change_is_none(team, repo, how):
    run = Run(team, *["--setup", "echo x > local.cfg"] * (how == "by-products"))
    upstream = {"up.txt": "up\n"} if how == "upstream's" else {}
    if upstream:
        run.finish("up", upstream)
    a = run.start("a", {"by-products": "--check 'echo x > .coverage'", "upstream's": "--after up"}.get(how, ""))
    match how:
        case "in the checkout":
            write(repo, WORK)
        case "undone":
            a.commit(WORK)
            a.commit({"new.txt": None})
        case "empty commit":
            a.commit({})
        case "ignored":
            a.write({"dist/app.js": "built"})
    a.not_delivered("no_changes")
    a.write(WORK)
    assert a.delivers() == WORK | upstream


@sqlite
def test_changes_are_counted_over_all_attempts_unless_they_were_dropped(team):
    run = Run(team)
    first = run.start("a")
    first.write(WORK)
    first.fail()
    assert run.retry("a").delivers() == WORK
    assert run.retry("a", "--force").delivers() == WORK
    run.retry("a", "--force --fresh").not_delivered("no_changes")


@sqlite
def test_a_retry_of_an_attempt_that_did_nothing_has_changed_nothing(team):
    run = Run(team)
    run.start("a").fail()
    run.retry("a").not_delivered("no_changes")


@sqlite
@pytest.mark.parametrize("operation", ["rebase", "rebase --apply", "merge", "cherry-pick"])
def test_the_workers_own_conflict_must_be_seen_through(team, repo, operation):
    a = Run(team).start("a")
    a.commit({"app.txt": "mine\n"})
    a.commit(WORK)
    commit(repo, {"app.txt": "theirs\n"})
    a.stop_on_conflict(*operation.split(), "main")
    assert a.not_delivered("unresolved") == ["app.txt"]
    a.write({"app.txt": "both\n"})
    a.git("add", "app.txt")
    if operation.startswith("rebase"):  # no marker is left, but the second commit is still to come
        a.not_delivered("unresolved")
    a.git("-c", "core.editor=true", operation.split()[0], "--continue")
    assert a.delivers() == {"app.txt": "both\n"} | WORK


@sqlite
@pytest.mark.parametrize("theirs", [None, "\0binary"], ids=["deleted", "binary"])
def test_a_conflict_without_markers_is_unresolved_too_and_may_be_given_up(team, repo, theirs):
    a = Run(team).start("a")
    a.commit({"app.txt": "mine\n"})
    commit(repo, {"app.txt": theirs})
    a.stop_on_conflict("merge", "main")
    assert a.not_delivered("unresolved") == ["app.txt"]
    a.git("merge", "--abort")
    assert a.delivers() == {"app.txt": "mine\n"}


@sqlite
def test_a_stash_that_came_back_with_a_conflict_is_unresolved(team):
    a = Run(team).start("a")
    a.write({"app.txt": "first\n"})
    a.git("stash")
    a.commit({"app.txt": "second\n"})
    a.stop_on_conflict("stash", "pop")
    assert a.refused("not_delivered")["details"]["cause"] in ("unresolved", "outside_commit")
    a.write({"app.txt": "both\n"})
    a.git("add", "app.txt")
    a.git("stash", "drop")
    assert a.delivers() == {"app.txt": "both\n"}


@sqlite
@pytest.mark.parametrize("how", ["new file", "tracked file", "committed", "earlier attempt"])
def test_work_that_adds_conflict_markers_is_unresolved(team, how):
    run, name = Run(team), "new.txt" if how == "new file" else "app.txt"
    a = run.start("a")
    (a.commit if how == "committed" else a.write)({name: MARKERS})
    if how == "earlier attempt":
        a.fail()
        a = run.retry("a")
    assert a.not_delivered("unresolved") == [name]
    a.write({name: "Heading\n=======\n"})
    assert a.delivers() == {name: "Heading\n=======\n"}


@sqlite
def test_a_new_fixture_with_markers_can_be_included(team, repo):
    a = Run(team).start("a")
    a.write({"fixture.txt": MARKERS})
    a.not_delivered("unresolved")
    assert "fixture.txt" in " ".join(a.done("--include", "fixture.txt")["task"]["concerns"])
    assert changes(repo, a.result) == {"fixture.txt": MARKERS}


@sqlite
def test_the_products_merge_is_concluded_and_a_fixtures_old_markers_do_not_hold_it_up(team, repo):
    commit(repo, {"fixture.txt": MARKERS, "edited.txt": MARKERS, "old.txt": f"To be moved\n{MARKERS}"})
    run = Run(team)
    sides = [run.finish(name, {"app.txt": f"{name}\n"}) for name in "ab"]
    c = run.start("c", "--after a --after b")
    assert c.refused("check_failed")["details"]["files"] == ["app.txt"]
    work = {"app.txt": "ab\n", "edited.txt": f"{MARKERS}More\n", "old.txt": None, "moved.txt": c.read("old.txt")}
    c.write(work)
    assert c.delivers() == work
    for side in sides:
        git(repo, "merge-base", "--is-ancestor", side.result, c.result)


@sqlite
@pytest.mark.parametrize("how", ["all of it", "some of it", "untracked, with a message"])
def test_stashed_work_is_outside_the_commit(team, how):
    a = Run(team).start("a")
    work = WORK if how.startswith("untracked") else {"app.txt": "edited\n"}
    a.write(work)
    a.git("stash", *["--include-untracked", "--message", "For later"] * how.startswith("untracked"))
    if how == "some of it":
        a.write(WORK)
        work = work | WORK
    a.not_delivered("outside_commit")
    a.git("stash", "pop")
    assert a.delivers() == work


@sqlite
def test_only_the_attempts_own_stash_holds_it_up(team, repo):
    run = Run(team)
    a, other = run.start("a"), run.start("a-1")  # the first one's branch is how the second one's begins
    for folder in (repo, other.folder):
        write(folder, {"app.txt": "not a's\n"})
        git(folder, "stash")
    stashes = git(repo, "stash", "list")
    a.write(WORK)
    assert a.delivers() == WORK
    other.not_delivered("outside_commit")
    assert git(repo, "stash", "list") == stashes


@sqlite
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, "checkout --detach main"),
        (None, "switch --create other main"),
        ("switch --create other", "switch -"),
        ("switch --detach", "switch -"),
    ],
)
def test_commits_that_were_left_behind_are_outside_the_commit(team, before, after):
    a = Run(team).start("a")
    if before:
        a.git(*before.split())
    left = a.commit(WORK)
    a.git(*after.split())
    a.write({"later.txt": "later\n"})
    a.not_delivered("outside_commit")
    a.git("merge", left)
    assert a.delivers() == WORK | {"later.txt": "later\n"}


@sqlite
@pytest.mark.parametrize(
    "line", ["commit --amend -m Better", "reset --soft main", "rebase main", "switch --create other", "switch --detach"]
)
def test_history_that_was_rewritten_or_carried_along_is_not_left_behind(team, repo, line):
    a = Run(team).start("a")
    a.commit({"new.txt": "draft\n"})
    a.commit(WORK)
    commit(repo, {})
    a.git(*line.split())
    assert a.delivers() == WORK


@sqlite
def test_the_commit_is_the_folder_that_the_checks_saw_whatever_is_staged(team):
    a = Run(team).start("a", "--check 'grep -q folder app.txt && test ! -e gone.txt'")
    a.write({"app.txt": "staged\n", "gone.txt": "staged\n"})
    a.git("add", "--all")
    a.write({"app.txt": "folder\n", "gone.txt": None})
    assert a.delivers() == {"app.txt": "folder\n"}


@sqlite
def test_a_commit_message_has_the_title_the_summary_and_the_trailers(team, repo):
    a = Run(team).start("a", "--title 'Add the login page' --check 'echo 12 tests passed'")
    a.write(WORK)
    result = team(f"inbox done --agent w --thread {a.thread} --summary 'It has a form now'")["thread"]["commit"]
    subject, body = git(repo, "log", "-1", "--format=%s%n%b", result).split("\n", 1)
    assert ("Add the login page" in subject, "It has a form now" in body, "passed" in body) == (True, True, False)
    trailers = git(repo, "log", "-1", "--format=%(trailers)", result).splitlines()
    assert {"Orch-Run: s", "Orch-Task: a", f"Orch-Thread: {a.thread}"} <= set(trailers)


def test_of_two_different_reports_at_once_the_first_is_kept_and_the_second_is_refused(bare_shell, tmp_path):
    started, go = tmp_path / "started", tmp_path / "go"
    a = Run(bare_shell).start("a", "--check", f"touch {started}; until test -e {go}; do sleep 0.05; done")
    a.write({"new.txt": "work\n"})
    first = bare_shell.start(f"inbox done --json --agent w --thread {a.thread} --summary first")
    eventually(started.exists)
    second = bare_shell.start(f"inbox done --json --agent w --thread {a.thread} --summary second")
    go.touch()
    assert (reply_of(first)["data"]["task"]["summary"], reply_of(second)["ok"]) == ("first", False)


def test_the_last_attempts_work_still_counts_on_a_branch_that_the_worker_named(team, repo):
    run = Run(team)
    first = run.start("a")
    first.write(WORK)
    first.fail()
    second = run.retry("a")
    second.git("switch", "--create", "my-feature")
    second.done()
    assert changes(repo, run.orch("merge")["commit"]) == WORK


@sqlite
def test_a_task_that_rebased_what_it_builds_on_still_has_the_last_word(team, repo):
    run = Run(team)
    run.finish("a", {"gone.txt": "a\n", "kept.txt": "a\n"})
    b = run.start("b", "--after a")
    commit(repo, {"main.txt": "main\n"})
    b.git("rebase", "main")
    b.write({"gone.txt": None, "kept.txt": "b\n"})
    b.done()
    assert changes(repo, run.orch("merge")["commit"]) == {"kept.txt": "b\n"}


@sqlite
def test_commits_that_were_squashed_in_are_not_left_behind(team):
    a = Run(team).start("a")
    a.git("switch", "--create", "feature")
    for name in ("one.txt", "two.txt"):
        a.commit({name: "work\n"})
    a.git("switch", a.branch)
    a.git("merge", "--squash", "feature")
    a.commit({})
    assert a.delivers() == {"one.txt": "work\n", "two.txt": "work\n"}


@sqlite
@pytest.mark.parametrize(("flags", "named"), [((), ["app.txt"]), (("--include-untracked",), ["app.txt", "new.txt"])])
def test_a_refusal_names_just_the_files_in_the_stash(team, flags, named):
    a = Run(team).start("a")
    a.write(WORK | {"app.txt": "edit\n"})
    a.git("stash", *flags)
    assert a.not_delivered("outside_commit") == named


@sqlite
@pytest.mark.parametrize(("how", "concerns"), [("--hard", 1), ("--soft", 0)])
def test_a_retry_that_discards_the_last_attempts_work_says_so(team, how, concerns):
    run = Run(team)
    run.finish("a", {"first.txt": "work\n"})
    second = run.retry("a", "--force")
    second.git("reset", how, "main")
    second.write(WORK)
    assert ["first.txt" in concern for concern in second.done()["task"]["concerns"]] == [True] * concerns


@sqlite
def test_a_retry_with_nothing_to_add_has_its_own_message_and_names_what_is_still_left_out(team, repo):
    run = Run(team)
    first = run.finish("a", WORK | {"id_rsa": "key\n"})
    second = run.retry("a", "--force")
    assert second.done()["left_out"] == ["id_rsa"]
    message = git(repo, "log", "-1", "--format=%B", second.result)
    assert (second.thread in message, first.thread in message) == (True, False)
