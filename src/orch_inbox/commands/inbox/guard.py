"""`inbox guard`"""

import os

from orch_inbox import clients, installation, jsontext, options, text
from orch_inbox.clock import HOUR, SECOND
from orch_inbox.errors import OrchError, invalid
from orch_inbox.guard import parser, verdict
from orch_inbox.guard import policy as policies
from orch_inbox.guard.verdict import Verdict
from orch_inbox.options import Option, long_text
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Agent, Relay
from orch_inbox.store import location
from orch_inbox.typing_lite import Annotated, TypedDict

ShellText = Annotated[str, long_text("The shell command. It is never run.")]
PolicyFile = Annotated[
    str, Option("FILE", "The policy. Default: .orch/guard.json; with neither, the guard is off.", options.path)
]


class Installed(TypedDict):
    client: clients.Name
    settings: str
    policy: str
    db: str
    warnings: list[str]


class Uninstalled(TypedDict):
    client: clients.Name
    removed: bool


def check(ctx: Context, *, command: ShellText, policy: PolicyFile | None = None) -> Verdict:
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
) -> Verdict:
    """Exit 0 if a command is allowed, or a person approves this one run of it. Otherwise it is `denied`.

    $ inbox guard request --command "git status"
    """
    return _decide(ctx, command, policy, agent or "agent", os.getcwd())


def hook(ctx: Context, *, policy: PolicyFile | None = None) -> Verdict:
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
    who = ctx.caller.env.get("ORCH_AGENT") or clients.sender_of(event)
    return _decide(ctx, command, policy, who, str(event.get("cwd") or os.getcwd()))


def _decide(ctx: Context, command: str, policy: str | None, agent: str, folder: str) -> Verdict:
    loaded = policies.read(policy)
    if not loaded or not (matches := verdict.matches(loaded, command)):
        return {"decision": "allow", "matches": []}
    from orch_inbox.guard import approval

    return approval.obtain(ctx, loaded, command, matches, agent, folder)


def install(ctx: Context, *, client: clients.Client, policy: PolicyFile | None = None) -> Installed:
    """Add the guard to a client's settings for this project, with a starter policy if there is none.

    $ inbox guard install --client claude
    """
    from orch_inbox.clients.adapter import Guard
    from orch_inbox.guard import health

    parser.find_shfmt()
    root, path = location.settings_root(os.getcwd()), policy or policies.default_path()
    ctx.connection.open(create=True)
    if not os.path.exists(path):
        if not policy:
            location.make_files_folder(os.path.dirname(path))
        installation.replace_file(path, text.read_file(policies.STARTER).encode())
    policies.load(path)
    timeout = (policies.MAX_TIMEOUT + HOUR) // SECOND  # a hook that times out lets the command run, so ours ends first
    guard = Guard(installation.command("inbox"), path, ctx.database, timeout)
    settings = clients.adapters()[client].install_guard(root, guard)
    warnings = list(health.warnings(root))
    return {"client": client, "settings": settings, "policy": path, "db": ctx.database, "warnings": warnings}


def uninstall(ctx: Context, *, client: clients.Client) -> Uninstalled:
    """Take the guard out of a client's settings. The policy stays.

    $ inbox guard uninstall --client claude
    """
    adapter = clients.adapters()[client]
    if installed := adapter.installed_guard(location.settings_root(os.getcwd())):
        adapter.uninstall_guard(installed)
    return {"client": client, "removed": bool(installed)}
