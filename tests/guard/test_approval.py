"""Asking for approval, as a command and as a hook. Every failure must block."""

import json
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from support.shell import asset, eventually, reply_of
from support.terminal import Terminal

REQUEST = "inbox guard request --command 'git push'"
pytestmark = [pytest.mark.usefixtures("repo"), pytest.mark.engine("sqlite")]


@pytest.fixture
def installed(bare_shell, repo):
    return bare_shell("inbox guard install --client claude")


def set_approval(installed, **values):
    policy = json.loads(Path(installed["policy"]).read_text())
    policy["sanctions"]["approval"] |= values
    Path(installed["policy"]).write_text(json.dumps(policy, indent=1), encoding="utf-8-sig", newline="\r\n")


def start_hook(shell, installed, command):
    """The installed command line, with the event that Claude Code documents."""
    [group] = json.loads(Path(installed["settings"]).read_text())["hooks"]["PreToolUse"]
    event = {
        "session_id": "s",
        "transcript_path": "/t",
        "cwd": "/some/folder",
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "tool_use_id": "u",
    }
    with tempfile.TemporaryFile() as stdin:
        stdin.write(json.dumps(event).encode())
        stdin.seek(0)
        return shell.start("sh -c", group["hooks"][0]["command"], stdin=stdin)


def outcome(hook):
    stdout, stderr = hook.communicate(timeout=60)
    assert stdout == b""
    assert bool(stderr) == bool(hook.returncode)
    return hook.returncode, stderr.decode()


def answered_hook(shell, installed, command, answer):
    hook = start_hook(shell, installed, command)
    [question] = eventually(lambda: shell("orch question list")["questions"])
    shell(f"orch question answer {question['question_id']} --answer {answer} --confirm")
    return question, *outcome(hook)


def test_with_no_policy_the_guard_is_off(bare_shell):
    assert bare_shell(REQUEST)["decision"] == "allow"
    bare_shell.refused("invalid_input", 2, f"{REQUEST} --policy lost.json")


def test_an_allowed_command_is_silent_and_needs_no_database(bare_shell, installed, db):
    db.unlink()
    assert outcome(start_hook(bare_shell, installed, "git status")) == (0, "")
    status, reason = outcome(start_hook(bare_shell, installed, "git push"))
    assert (status, "nobody to ask" in reason, db.exists()) == (2, True, False)


def test_an_approval_covers_one_run(bare_shell, installed):
    question, status, _ = answered_hook(bare_shell, installed, "make && git push", "approve")
    assert (status, question["kind"], question["asked_by"]) == (0, "approval", "claude")
    assert all(part in question["body"] for part in ("/some/folder", "make && git push", "Pushes to a remote."))
    _, status, reason = answered_hook(bare_shell, installed, "make && git push", "deny --note 'Not on Friday'")
    assert (status, "Not on Friday" in reason) == (2, True)


def test_a_timeout_or_a_cancellation_blocks_and_withdraws_the_question_for_good(bare_shell, installed):
    request = bare_shell.start(f"{REQUEST} --json")
    eventually(lambda: bare_shell("orch question list")["questions"])
    request.send_signal(signal.SIGTERM)
    assert reply_of(request)["error"]["details"]["cause"] == "cancelled"
    set_approval(installed, timeoutMs=100)
    assert bare_shell.refused("denied", 1, REQUEST)["details"]["cause"] == "timeout"
    for question in (questions := bare_shell("orch question list --all")["questions"]):
        bare_shell.refused("wrong_state", 1, f"orch question force-resume {question['question_id']} --confirm")
    assert [question["status"] for question in questions] == ["withdrawn"] * 2


@pytest.mark.parametrize(
    "policy",
    [
        None,
        "",
        "{",
        "[]",
        "{}",
        '{"sanctions": {"enabled": "false"}}',
        '{"sanctions": {"tools": {"bash": {"dney": {}}}}}',
        '{"sanctions": {"tools": {"bash": {"deny": {"x": {"commandRegex": "("}}}}}}',
    ],
)
def test_a_lost_or_broken_policy_blocks_everything(bare_shell, installed, policy):
    path = Path(installed["policy"])
    path.unlink() if policy is None else path.write_text(policy)
    status, reason = outcome(start_hook(bare_shell, installed, "ls"))
    assert (status, str(path) in reason) == (2, True)
    assert "blocks every command" in bare_shell("orch doctor")["warnings"][0]


@pytest.mark.parametrize("event", [b"", b"not json", b"[]", b'{"tool_name": "Bash"}', b"\xff"])
def test_a_broken_event_blocks(bare_shell, installed, event):
    assert bare_shell.run("inbox guard hook", input=event).returncode == 2


def test_a_lost_program_blocks(bare_shell, folder):
    copy = shutil.copy(asset("inbox"), folder / "inbox")
    installed = bare_shell("./inbox guard install --client claude")
    assert outcome(start_hook(bare_shell, installed, "ls")) == (0, "")
    Path(copy).unlink()
    assert outcome(start_hook(bare_shell, installed, "ls"))[0] == 2


@pytest.mark.parametrize(
    ("disclose", "command"),
    [("safe-only", "git push https://me:open-sesame@example.com/r"), ("never", "git push open-sesame")],
)
def test_what_is_withheld_never_reaches_the_database(bare_shell, installed, db, disclose, command):
    set_approval(installed, discloseCommand=disclose)
    question, _, reason = answered_hook(bare_shell, installed, command, "deny")
    bare_shell("inbox presence --agent a --state working --summary 'Log in with PASSWORD=open-sesame'")
    assert bare_shell("orch agents")["agents"][0]["summary"] == "Log in with PASSWORD=[redacted]"
    assert "withheld" in question["body"]
    assert b"open-sesame" not in reason.encode() + b"".join(file.read_bytes() for file in db.parent.glob("coord.db*"))


def test_a_local_prompt_works_with_no_database(bare_shell, installed, db):
    db.unlink()
    for answer, status in (("approve", 0), ("deny", 1)):
        terminal = Terminal(bare_shell, REQUEST)
        terminal.expect("Choose:")
        terminal.type(answer)
        assert terminal.end() == status
    assert not db.exists()


def test_install_keeps_other_settings_and_can_be_repeated_and_undone(bare_shell, folder):
    theirs = {
        "env": {"A": "é"},
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "mine"}]}], "Stop": []},
    }
    path = folder / ".codex/hooks.json"
    path.parent.mkdir()
    path.write_text(json.dumps(theirs, indent=1), encoding="utf-8-sig", newline="\r\n")
    bare_shell.env["CODEX_HOME"] = str(folder / "codex-home")
    for _ in range(2):
        assert "not trusted" in bare_shell("inbox guard install --client codex")["warnings"][0]
    assert len(json.loads(path.read_text())["hooks"]["PreToolUse"]) == 2
    assert bare_shell("inbox guard uninstall --client codex")["removed"]
    assert json.loads(path.read_text()) == theirs
    path.write_text("{broken")
    bare_shell.refused("invalid_input", 2, "inbox guard install --client codex")
    assert path.read_text() == "{broken"
