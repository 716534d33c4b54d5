"""Claude Code is never run: this is its command line as its documentation describes it."""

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
