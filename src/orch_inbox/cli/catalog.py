"""Every command, in the order of `--help`."""

from orch_inbox import commands
from orch_inbox.runtime.command import Command

COMMANDS = {
    "orch": (
        "init",
        "run create",
        "run list",
        "run show",
        "run edit",
        "run delete",
        "task add",
        "task edit",
        "task skip",
        "task show",
        "dispatch",
        "wait",
        "reconcile",
        "retry",
        "cancel",
        "pause",
        "resume",
        "send",
        "status",
        "events",
        "graph",
        "logs",
        "report",
        "search",
        "diff",
        "merge",
        "cleanup",
        "question ask",
        "question list",
        "question show",
        "question answer",
        "question forward",
        "question expire",
        "question force-resume",
        "audit",
        "plan schema",
        "pipeline start",
        "pipeline state",
        "pipeline export",
        "agents",
        "watch",
        "serve",
        "doctor",
        "backup",
        "db copy",
        "mcp",
        "skill install",
    ),
    "inbox": (
        "init",
        "fetch",
        "claim",
        "show",
        "progress",
        "send",
        "ask",
        "wait",
        "done",
        "fail",
        "work",
        "mcp",
        "presence",
        "guard check",
        "guard request",
        "guard hook",
        "guard install",
        "guard uninstall",
    ),
}

ABOUT = {
    "orch": "Lead a team of agents: plan tasks, dispatch them, wait, and retry what fails.",
    "inbox": "Work for a leader: claim a task, do it, and report how it went.",
    "run": "Create, change, list and delete runs.",
    "task": "Add, change and look at tasks.",
    "question": "Ask a person, and answer what was asked.",
    "plan": "Help for writing plan files.",
    "pipeline": "Take an idea to a commit in seven phases.",
    "guard": "Hold risky shell commands until a person approves them.",
    "db": "Move the database.",
    "skill": "Give the two skills to an agent client.",
}


def find(program: str, name: str) -> Command:
    """Two of them start another front end, so they live with it. The rest are in `commands/`."""
    if name == "serve":
        from orch_inbox.web.serve import serve

        return Command(program, name, serve)
    if name == "mcp":
        from orch_inbox.mcp.serve import inbox, orch

        return Command(program, name, orch if program == "orch" else inbox)
    return commands.find(program, name)
