"""What Claude Code is granted where it has no sandbox, and where the user gives settings of their own."""

import json
from pathlib import Path

import pytest

from orch_inbox.clients.adapter import Given, Guard, Needs
from orch_inbox.clients.claude import Claude
from orch_inbox.errors import OrchError


def option(line: list[str], flag: str) -> list[str]:
    rest = line[line.index(flag) + 1 :]
    return rest[: next((at for at, word in enumerate(rest) if word.startswith("-")), None)]


def test_without_a_sandbox_claude_is_granted_only_what_the_task_needs() -> None:
    checks = ["make test", "ls *", "test $(id -u)"]
    needs = Needs("/p/work", "/p/.orch", "/p/.orch/inbox", checks, "opus", allowed=["npm *"], path="/nowhere")
    own = ["--permission-mode=plan", "--model", "haiku"]

    by_default, overridden = (Claude().command("claude", needs, Given(given)) for given in ([], own))

    rules = ["Bash(inbox *)", "Bash(/p/.orch/inbox *)", "Bash(make test)", "Bash(npm *)"]
    assert (option(by_default, "--allowedTools"), option(by_default, "--model")) == (rules, ["opus"])
    assert (option(overridden, "--model"), "acceptEdits" in overridden) == (["haiku"], False)


def test_claude_gets_the_guard_and_none_of_the_settings_around_it(tmp_path: Path) -> None:
    root, worktree, claude = str(tmp_path), str(tmp_path / "worktree"), Claude()
    assert claude.installed_guard(root) is None
    path = Path(claude.install_guard(root, Guard(["inbox"], "/p/guard.json", "/p/coord.db", 60)))
    ours = json.loads(path.read_text())
    path.write_text(json.dumps(ours | {"permissions": {"allow": ["Bash"]}}))

    guard = claude.carry_guard(str(path), worktree, Given(), {})

    line = claude.command("claude", Needs(worktree, "/p", "/p/inbox", [], None, guard, path="/nowhere"), Given())
    assert json.loads(*option(line, "--settings")) == ours
    with pytest.raises(OrchError, match="--settings"):
        claude.carry_guard(str(path), worktree, Given(["--settings=mine.json"]), {})
