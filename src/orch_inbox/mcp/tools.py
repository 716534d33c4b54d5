"""Which commands are tools, and their schemas. Each costs an agent tokens in every turn, so they are few."""

from collections.abc import Mapping

from mcp_types import Tool

from orch_inbox.commands import find
from orch_inbox.runtime.command import Command

_OFFERED = {
    "orch": (
        *(
            "run create",
            "task add",
            "task edit",
            "task show",
            "dispatch",
            "wait",
            "reconcile",
            "retry",
            "cancel",
            "send",
            "status",
        ),
        *(
            "logs",
            "report",
            "search",
            "diff",
            "merge",
            "resume",
            "cleanup",
            "question ask",
            "question show",
            "question answer",
            "question forward",
        ),
    ),
    "inbox": ("fetch", "claim", "show", "progress", "send", "ask", "wait", "done", "fail"),
}
_FOR_PEOPLE = ("confirm", "via", "relay")
_FOR_PLANS = ("phase", "team", "confirmation", "decide_alone", "follow", "markdown")

INSTRUCTIONS = {
    "orch": "Lead a team: run_create, task_add, then wait and act on `attention` until the run is done.",
    "inbox": "Claim, do what the brief says, then always call done or fail. Its `inbox` lines are these tools.",
}


def commands(program: str) -> dict[str, Command]:
    found = {name.replace(" ", "_"): find(program, name) for name in _OFFERED[program]}
    for command in found.values():
        command.parameters = [
            parameter for parameter in command.parameters if parameter.name not in _FOR_PEOPLE + _FOR_PLANS
        ]
    return found


def describe(name: str, command: Command, env: Mapping[str, str]) -> Tool:
    properties = {parameter.key: parameter.schema() for parameter in command.parameters}
    if name == "task_edit":  # task_add has already described them
        properties = {
            key: {part: value for part, value in schema.items() if part != "description"}
            for key, schema in properties.items()
        }
    required = [p.key for p in command.parameters if p.required and not env.get(p.option.env or "")]
    schema = {"type": "object", "properties": properties, "required": required}
    return Tool(name=name, description=command.help.partition("\n")[0], input_schema=schema)
