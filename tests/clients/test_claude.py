"""Claude Code is never run: this is its command line as its documentation describes it."""

import json
from pathlib import Path

import pytest

from orch_inbox.clients.adapter import Given, Guard, Needs
from orch_inbox.clients.claude import Claude
from orch_inbox.errors import OrchError


def test_claude_is_granted_only_what_the_task_needs() -> None:
    needs = Needs("/p/work", "/p/.orch", "/p/.orch/inbox", ["make test", "ls *", "test $(id -u)"], "opus", "/p/last")
    rules = ["Bash(inbox *)", "Bash(/p/.orch/inbox *)", "Bash(make test)"]
    start = ["--add-dir", "/p/.orch", "--allowedTools", *rules]
    own = ["--permission-mode=plan", "--model", "haiku"]

    by_default = Claude().arguments(needs, Given())
    overridden = Claude().arguments(needs, Given(own))

    assert by_default == [*start, "--permission-mode", "acceptEdits", "--model", "opus", "-p"]
    assert overridden == [*start, "-p", *own]


def test_claude_gets_the_guard_and_none_of_the_settings_around_it(tmp_path: Path) -> None:
    root, worktree, claude = str(tmp_path), str(tmp_path / "worktree"), Claude()
    assert claude.installed_guard(root) is None
    path = Path(claude.install_guard(root, Guard(["inbox"], "/p/guard.json", "/p/coord.db", 60)))
    ours = json.loads(path.read_text())
    path.write_text(json.dumps(ours | {"permissions": {"allow": ["Bash"]}}))

    guard = claude.carry_guard(str(path), worktree, Given(), {})

    flag, settings, _ = claude.arguments(Needs(worktree, "/p", "/p/inbox", [], None, "/p/last", guard), Given())[-3:]
    assert (flag, json.loads(settings)) == ("--settings", ours)
    with pytest.raises(OrchError, match="--settings"):
        claude.carry_guard(str(path), worktree, Given(["--settings=mine.json"]), {})
