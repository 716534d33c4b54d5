"""Checking a shell command against the policy, as a command and as a client's hook."""

import os

from orch_inbox import jsontext, options, text
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import Agent, Relay
from orch_inbox.errors import OrchError, invalid
from orch_inbox.guard import policy as policies
from orch_inbox.guard import verdict
from orch_inbox.options import Option, long_text
from orch_inbox.typing_lite import Annotated, Data

ShellText = Annotated[str, long_text("The shell command. It is never run.")]
PolicyFile = Annotated[
    str, Option("FILE", "The policy. Default: .orch/guard.json; with neither, the guard is off.", options.path)
]


def check(ctx: Context, *, command: ShellText, policy: PolicyFile | None = None) -> Data:
    """Say whether a command would need a person's approval, and why. It asks nobody.

    $ inbox guard check --command "git push origin main"
    """
    loaded = policies.read(policy)
    matches = verdict.matches(loaded, command) if loaded else []
    return {"decision": "ask" if matches else "allow", "matches": matches, "enabled": bool(loaded)}


def request(
    ctx: Context,
    *,
    command: ShellText,
    policy: PolicyFile | None = None,
    agent: Agent | None = None,
    relay: Relay = False,
) -> Data:
    """Exit 0 if a command is allowed, or a person approves this one run of it. Otherwise it is `denied`.

    $ inbox guard request --command "git status"
    """
    return _decide(ctx, command, policy, agent or "agent", os.getcwd())


def hook(ctx: Context, *, policy: PolicyFile | None = None) -> Data:
    """The same, as a PreToolUse hook of Claude Code or Codex: a silent exit 0, or exit 2 with the reason.

    $ inbox guard hook
    """
    try:
        event = jsontext.loads(text.read_file("-"))
        if event.get("tool_name", "Bash") != "Bash":
            return {"decision": "allow", "matches": []}
        command = event["tool_input"]["command"]
        command = command if isinstance(command, str) else " ".join(map(text.quote, command))
    except OrchError:
        raise
    except Exception:  # whatever is wrong with it, its text must not be quoted: it may hold a secret
        raise invalid("the hook's input is not a PreToolUse event with a command") from None
    who = ctx.env.get("ORCH_AGENT") or ("codex" if "turn_id" in event else "claude")
    return _decide(ctx, command, policy, who, str(event.get("cwd") or os.getcwd()))


def _decide(ctx: Context, command: str, policy: str | None, agent: str, folder: str) -> Data:
    loaded = policies.read(policy)
    if not loaded or not (matches := verdict.matches(loaded, command)):
        return {"decision": "allow", "matches": []}
    from orch_inbox.commands.worker import approval

    return approval.obtain(ctx, loaded, command, matches, agent, folder)
