"""Claude Code is never run: this is its command line as its documentation describes it."""

import json
from pathlib import Path

import pytest

from orch_inbox.errors import OrchError
from orch_inbox.guard import hooks
from orch_inbox.worker.clients import Needs, Runner


def test_claude_is_granted_only_what_the_task_needs() -> None:
    needs = Needs("/p/work", "/p/.orch", "/p/.orch/inbox", ["make test", "ls *", "test $(id -u)"], "opus", "/p/last")
    rules = ["Bash(inbox *)", "Bash(/p/.orch/inbox *)", "Bash(make test)"]
    start = ["claude", "--add-dir", "/p/.orch", "--allowedTools", *rules]
    own = ["--permission-mode=plan", "--model", "haiku"]

    by_default = Runner("claude", "claude", []).argv(needs)
    overridden = Runner("claude", "claude", own).argv(needs)

    assert by_default == [*start, "--permission-mode", "acceptEdits", "--model", "opus", "-p"]
    assert overridden == [*start, "-p", *own]


def test_claude_gets_the_guard_and_none_of_the_settings_around_it(tmp_path: Path) -> None:
    root, worktree, runner = str(tmp_path), str(tmp_path / "worktree"), Runner("claude", "claude", [])
    assert runner.carry_guard(root, worktree, {}) == []
    path = Path(hooks.install("claude", root, "/p/guard.json", "/p/coord.db"))
    ours = json.loads(path.read_text())
    path.write_text(json.dumps(ours | {"permissions": {"allow": ["Bash"]}}))

    guard = runner.carry_guard(root, worktree, {})

    flag, settings, _ = runner.argv(Needs(worktree, "/p", "/p/inbox", [], None, "/p/last", guard))[-3:]
    assert (flag, json.loads(settings)) == ("--settings", ours)
    with pytest.raises(OrchError, match="--settings"):
        Runner("claude", "claude", ["--settings=mine.json"]).carry_guard(root, worktree, {})
