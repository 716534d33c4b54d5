"""Splits a well-formed command line without importing Typer. On any doubt it gives up, and Typer decides."""

from orch_inbox.cli import catalog
from orch_inbox.runtime.command import Command, Raw


class Call:
    def __init__(self, command: Command, raw: Raw) -> None:
        self.command = command
        self.db = raw.pop("db", [None])[-1]
        self.json = bool(raw.pop("json", None))
        self.raw = raw


def read(program: str, argv: list[str]) -> Call | None:
    takes_value = {"db": True, "json": False}
    raw: Raw = {}
    name, command = "", None
    loose: list[str] = []
    words = iter(argv)
    for word in words:
        if word == "--" and command:
            loose += words
        elif word.startswith("-"):
            flag, equals, value = word.removeprefix("--").partition("=")
            if flag not in takes_value or (equals and not takes_value[flag]):
                return None
            if not takes_value[flag]:
                raw[flag] = ["true"]
            elif (given := value if equals else next(words, None)) is not None:
                raw.setdefault(flag, []).append(given)
            else:
                return None
        elif command:
            loose.append(word)
        elif not word.replace("-", "").isalpha():
            return None
        elif (name := f"{name} {word}".lstrip()) in catalog.COMMANDS[program]:
            command = catalog.find(program, name)
            for parameter in command.parameters:
                if not parameter.option.positional:
                    takes_value |= dict.fromkeys(
                        filter(None, (parameter.flag, parameter.twin)), not parameter.option.switch
                    )
    if not command:
        return None
    if loose:
        positional = next((parameter for parameter in command.parameters if parameter.option.positional), None)
        if not positional or (len(loose) > 1 and not positional.option.many):
            return None
        raw[positional.flag] = loose
    return Call(command, raw)
