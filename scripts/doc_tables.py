"""The parts of the docs that come from the code. `cog -r -I scripts docs/*.md` writes them in."""

from orch_inbox.cli.catalog import COMMANDS, find
from orch_inbox.errors import CODES
from orch_inbox.typing_lite import Shape

# These lead from nearly every state, and would bury the rest of the picture.
_LEADERS_OWN = ("skipped", "cancelled", "waiting")


def diagram(transitions, *, hide=()):
    first = next(iter(transitions))
    arrows = [f"  {start} --> {end}" for start, ends in transitions.items() for end in ends if end not in hide]
    return "\n".join(["```mermaid", "stateDiagram-v2", f"  [*] --> {first}", *arrows, "```"])


def task_diagram(transitions):
    return diagram(transitions, hide=_LEADERS_OWN)


def exit_codes():
    meanings = {
        1: "refused; the state is as it was",
        2: "bad input",
        3: "nothing came",
        4: "the database or the machine",
        130: "stopped by a signal",
    }
    rows = [
        f"| {status} | {meanings[status]} | {', '.join(f'`{code}`' for code in codes)} |"
        for status, codes in CODES.items()
    ]
    return "\n".join(["| Exit | Meaning | Codes |", "| --- | --- | --- |", "| 0 | done | |", *rows])


def reference(program):
    return "\n".join(_command(find(program, name)) for name in COMMANDS[program])


def _command(command):
    lines = [f"### {command.program} {command.name}", "", command.help, "", "```sh", *command.examples, "```", ""]
    if command.parameters:
        lines += ["| Option | |", "| --- | --- |", *map(_option, command.parameters), ""]
    if replies := _records(command.function.__annotations__["return"]):
        lines += ["Reply: " + ", or else: ".join(map(_fields, replies)), ""]
    return "\n".join(lines)


def _records(kind):
    return [option for option in (kind if isinstance(kind, tuple) else [kind]) if isinstance(option, Shape)]


def _keys(record):
    return {name: kind for base in record.bases for name, kind in _keys(base).items()} | record.__annotations__


def _fields(record):
    return ", ".join(f"`{name}{'[]' * str(kind).startswith('list[')}`" for name, kind in _keys(record).items())


def _option(parameter):
    option = parameter.option
    label = parameter.label if option.positional else f"{parameter.label} {option.metavar}".strip()
    twin = f", `--{parameter.twin} FILE`" if parameter.twin else ""
    return f"| `{label}`{twin} | {parameter.help} |"
