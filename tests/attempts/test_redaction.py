"""What a command prints is redacted before it is stored, and what is stored is private."""

import json
import os
import time
from pathlib import Path

import pytest
from support.code import Run, every_object, export
from support.credentials import leaks, password, token
from support.shell import git

pytestmark = pytest.mark.usefixtures("repo")
sqlite = pytest.mark.engine("sqlite")

# One line of the secret over and over, longer than any tail or summary. Task `b` shifts it by half a secret, so that
# wherever the line is cut, one of `a` and `b` keeps a long piece.
SHIFT = '[ $ORCH_TASK = a ] || printf "%019d " 0'
FLOOD = f'{SHIFT}; for n in $(seq 500); do printf "%s $COLOUR " "${{}}"; done; {SHIFT}'
PRINTS = {
    "whole": 'sh -xc \': curl -H "Key: $API_TOKEN"\'; echo "$BUILD_NOTE $DB_PASSWORD $COLOUR"',
    "a variable, cut": FLOOD.format("API_TOKEN"),
    "a shape, cut": FLOOD.format("BUILD_NOTE"),
}
PRINTED = ["whole", "a variable, cut", pytest.param("a shape, cut", marks=pytest.mark.slow)]


@pytest.fixture
def secrets():
    """The first two are known by the name of their variable, and the last by its shape."""
    return {"API_TOKEN": password(), "DB_PASSWORD": password(), "BUILD_NOTE": token()}


@pytest.fixture
def team(team):
    """It shares its database with real processes, so its clock must not be ahead of theirs."""
    team.clock.time = int(time.time() * 1000)
    return team


def assert_nowhere(secrets, team, repo, *replies):
    shown = [*replies, team("orch status --run s"), team("orch events --run s --limit 0"), team("orch audit")]
    for task in shown[len(replies)]["tasks"]:
        shown.append(team(f"orch task show --run s --task {task['task_id']}"))
        shown += [team.show(attempt["thread_id"]) for attempt in shown[-1]["attempts"]]
    team("orch backup", repo.parent / "rows.db")
    places = {
        "a reply, an event or a brief": json.dumps(shown),
        "a row": os.fsdecode((repo.parent / "rows.db").read_bytes()),
        "a commit": every_object(repo),
    }
    assert "visible" in places["a reply, an event or a brief"], "the rest of the output should still be there"
    assert not {place: leak for place, text in places.items() for each in secrets if (leak := leaks(each, text))}


@sqlite
@pytest.mark.parametrize("printed", PRINTED)
@pytest.mark.parametrize("status", [0, 1])
def test_a_loops_command(team, bare_shell, repo, secrets, printed, status):
    bare_shell.env |= secrets | {"COLOUR": "visible"}
    run = Run(team)
    for task in "ab":
        run.add(task)
    run.cli = bare_shell
    threads = run.work(f"echo x > $ORCH_TASK.txt; {PRINTS[printed]}; exit {status}")
    assert [thread["status"] for thread in threads] == ["failed" if status else "done"] * 2
    run.cli = team
    following = run.retry("a") if status else run.start("next", "--after a --after b")
    assert_nowhere(secrets.values(), team, repo, threads, following.brief)


@sqlite
@pytest.mark.parametrize("printed", PRINTED)
@pytest.mark.parametrize("source", ["check", "set-up", "recovery", "failed recovery"])
def test_a_leaders_command(team, repo, monkeypatch, secrets, printed, source):
    export(team, monkeypatch, **secrets, COLOUR="visible")
    command = f"{PRINTS[printed]}; exit {int(source != 'recovery')}"
    run, replies = Run(team, *["--setup", command] * (source == "set-up")), []
    for task in "ab":
        if source == "set-up":
            run.add(task)
            replies.append(team.call("inbox claim --agent w --run s"))
            continue
        attempt = run.start(task, "--check" if source == "check" else "--recovery-command", command)
        attempt.write({f"{task}.txt": "work\n"})
        replies.append(attempt.refused("check_failed") if source == "check" else attempt.fail())
    assert_nowhere(secrets.values(), team, repo, *replies)


def test_a_check_that_fails_under_the_loop(team, bare_shell, repo, secrets):
    bare_shell.env |= secrets | {"COLOUR": "visible"}
    run = Run(bare_shell)
    run.add("a", "--check", f"{PRINTS['whole']}; exit 1")
    threads = run.work("echo x > new.txt")
    assert threads[0]["reason"] == "check_failed"
    assert_nowhere(secrets.values(), team, repo, threads)


@sqlite
def test_output_that_a_command_reports_as_its_summary(team, bare_shell, repo, secrets):
    bare_shell.env |= secrets | {"COLOUR": "visible"}
    run = Run(bare_shell)
    run.add("a")
    report = 'inbox progress --summary "$said"; inbox done --summary "$said" --body "$said" --concern "$said"'
    threads = run.work(f"echo x > new.txt; said=$(exec 2>&1; {PRINTS['whole']}); {report}")
    assert threads[0]["status"] == "done"
    assert_nowhere(secrets.values(), team, repo, threads)


@pytest.mark.engine("postgres")
def test_the_databases_own_password(team, bare_shell, repo):
    secret = password()
    bare_shell.env["ORCH_DB"] = bare_shell.db.replace("orch@", f"orch:{secret}@")
    run = Run(bare_shell)
    run.add("a")
    threads = run.work("echo x > new.txt; env | grep PGPASSWORD && echo visible")
    assert_nowhere([secret], team, repo, threads)


@sqlite
@pytest.mark.parametrize("status", [0, 1])
def test_a_commit_message_never_has_a_commands_output(bare_shell, repo, status):
    run = Run(bare_shell)
    run.add("a", "--title 'Add the page'")
    [thread] = run.work(f"echo x > new.txt; echo Compiling 12 modules; exit {status}")
    messages = git(repo, "log", "--all", "--format=%B")
    assert ("Compiling" in thread["summary"], "Add the page" in messages) == (True, True)
    assert "Compiling" not in messages


@sqlite
def test_only_the_owner_can_read_what_the_product_creates(bare_shell, tmp_path):
    def others_can_read(path):
        within = [folder for folder in path.parents if tmp_path in folder.parents]
        return path.stat().st_mode & 0o044 and all(folder.stat().st_mode & 0o011 for folder in within)

    bare_shell.env["XDG_STATE_HOME"] = str(tmp_path / "xdg")
    usual = os.umask(0o022)
    try:
        run = Run(bare_shell)
        run.add("a")
        [thread] = run.work("echo x > new.txt")
        claimed = run.start("b")
        bare_shell("orch backup", str(tmp_path / "backup.db"))
    finally:
        os.umask(usual)
    shown = bare_shell(f"inbox show --thread {thread['thread_id']}")
    made = [bare_shell.db, tmp_path / "backup.db", shown["thread"]["log"], shown["workspace"]["path"], claimed.folder]
    assert [path for path in made if others_can_read(Path(path))] == []
