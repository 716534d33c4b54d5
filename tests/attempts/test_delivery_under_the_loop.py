"""Delivery when the loop does the committing, and the command may be unable to answer a refusal."""

import json

import pytest
from support.code import Run, changes, history
from support.credentials import leaks, token
from support.shell import git

pytestmark = [pytest.mark.usefixtures("repo"), pytest.mark.engine("sqlite")]
GIT = "git -c user.name=Test -c user.email=test@example.com"
SEND = "env -u ORCH_AGENT -u ORCH_THREAD orch send --run s --task a --body 'Use tabs' > /dev/null"
SANDBOXED = "PATH=${PATH%%:*} inbox done --summary ok --json"  # it cannot run git
PLACEHOLDERS = ".bashrc .bash_profile .zshrc .zprofile .profile .gitconfig .gitmodules .ripgreprc .mcp.json"


@pytest.fixture
def run(bare_shell, repo):
    run = Run(bare_shell)
    run.add("a")
    return run


@pytest.mark.parametrize(
    ("script", "concern"),
    [("true", "change"), (f"echo x > new.txt; {SEND}", "message"), ("echo STATUS: NO_CHANGES", None)],
    ids=["no_changes", "unread_messages", "intended"],
)
def test_for_a_plain_command_two_refusals_become_concerns(run, script, concern):
    [thread] = run.work(script)
    concerns = run.task("a")["concerns"]
    assert (thread["status"], len(concerns)) == ("done", int(bool(concern)))
    assert all(concern in each.lower() for each in concerns)


@pytest.mark.parametrize(
    ("cause", "script"),
    [
        ("unresolved", r"printf '<%s a\nx\n=======\ny\n>%s b\n' '<<<<<<' '>>>>>>' > app.txt"),
        ("outside_commit", f"echo x > app.txt; {GIT} stash --quiet"),
        ("secret", "echo key = $KEY >> app.txt"),
    ],
    ids=lambda value: value.split()[0],
)
def test_any_other_refusal_fails_a_plain_commands_attempt(run, repo, cause, script):
    secret = run.cli.env["KEY"] = token()
    [thread] = run.work(f"echo x > new.txt; {script}")
    assert (thread["status"], thread["reason"]) == ("failed", cause)
    again = run.retry("a")
    assert again.read("new.txt") == "x\n"
    assert not leaks(secret, history(again.folder, "HEAD"))


def test_a_command_in_a_sandbox_is_told_of_each_refusal_and_can_mend_it(run, repo, tmp_path):
    run.cli.env["KEY"] = token()
    steps = ["true", "echo key = $KEY > app.txt", f"echo work > app.txt; {SEND}", "echo KEY=1 > .env"]
    [thread] = run.work("; ".join(f"{step}; {SANDBOXED} > {tmp_path}/{n}.json" for n, step in enumerate(steps)))
    *refusals, last = [json.loads((tmp_path / f"{n}.json").read_text()) for n in range(len(steps))]
    assert [reply["ok"] for reply in refusals] == [False] * 3
    assert [(reply["error"]["code"], reply["error"]["details"].get("cause")) for reply in refusals] == [
        ("not_delivered", "no_changes"),
        ("not_delivered", "secret"),
        ("unread_messages", None),
    ]
    assert (thread["status"], last["data"]["left_out"]) == ("done", [".env"])
    assert changes(repo, last["data"]["thread"]["commit"]) == {"app.txt": "work\n"}


@pytest.mark.parametrize(("flags", "files"), [("--no-changes", {}), ("--include dist/app.js", {"dist/app.js": "x\n"})])
def test_the_flags_of_done_reach_the_loop(run, repo, flags, files):
    [thread] = run.work(f"mkdir dist; echo x > dist/app.js; {SANDBOXED} {flags}")
    assert (thread["status"], thread["summary"]) == ("done", "ok")
    result = run.cli(f"inbox show --thread {thread['thread_id']}")["thread"].get("commit", "main")
    assert changes(repo, result) == files


@pytest.mark.parametrize("added", [False, True], ids=["untracked", "added"])
def test_a_sandboxs_placeholders_are_not_delivered_but_the_workers_empty_files_are(run, repo, added):
    own = "mkdir pkg; touch pkg/__init__.py .nojekyll"
    add = "git add --all" if added else "true"
    run.work(f"{own}; touch {PLACEHOLDERS}; {add}; {SANDBOXED}; rm {PLACEHOLDERS}")
    assert changes(repo, run.orch("merge")["commit"]) == {"pkg/__init__.py": "", ".nojekyll": ""}
    assert (run.task("a")["concerns"], run.orch("cleanup")["kept"]) == ([], [])
    assert ".bashrc" not in git(repo, "log", "--branches", "--name-only")


def test_placeholders_are_not_delivered_without_a_loop_either_but_real_settings_are(team):
    a = Run(team).start("a")
    a.write(dict.fromkeys(PLACEHOLDERS.split(), ""))
    a.not_delivered("no_changes")
    a.write({".mcp.json": "{}\n"})
    assert a.delivers() == {".mcp.json": "{}\n"}
