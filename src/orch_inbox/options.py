"""What an option is, and the parsers for the kinds of value that options take."""

import os

from orch_inbox import text
from orch_inbox.clock import DAY, FOREVER, HOUR, MINUTE, SECOND
from orch_inbox.errors import did_you_mean, invalid
from orch_inbox.typing_lite import Any, Callable

Parser = Callable[[str], Any]


class Option:
    """Declared once, as the metadata of an `Annotated` alias. Every route in derives from it."""

    def __init__(
        self,
        metavar: str,
        help: str,
        parse: Parser = text.checked,
        *,
        flag: str | None = None,
        env: str | None = None,
        choices: tuple[str, ...] = (),
        many: bool = False,
        file_twin: bool = False,
        positional: bool = False,
    ) -> None:
        self.metavar = metavar
        self.help = help
        self.parse = one_of(choices) if choices else parse
        self.flag = flag  # when it is not the parameter's own name
        self.env = env
        self.choices = choices
        self.many = many
        self.file_twin = file_twin
        self.positional = positional
        self.switch = not metavar

    def __or__(self, none: None) -> "Option":
        """Lets a signature say `Run | None`."""
        return self


def switch(help: str) -> Option:
    return Option("", help, lambda value: value == "true")


def long_text(help: str) -> Option:
    return Option("TEXT", help, file_twin=True)


def name(value: str) -> str:
    """A name is safe as a folder and as part of a git ref."""
    if (
        not 1 <= len(value) <= 64
        or not value.isascii()
        or not value.replace("_", "a").replace("-", "a").replace(".", "a").isalnum()
        or value[0] in ".-"
        or value.endswith((".", ".lock"))
        or ".." in value
    ):
        raise invalid(
            f"{text.clip(value, 80)!r} is not a name: use 1 to 64 letters, digits, '_', '-' and '.', "
            "with no '.' or '-' first, no '..', and no '.' or '.lock' last"
        )
    return value


def role(value: str) -> str:
    return value if value == "*" else name(value)


def reviewer(value: str) -> str:
    return value.lower() if value.lower() in ("human", "leader", "none") else name(value)


def filled(value: str) -> str:
    if not value.strip():
        raise invalid("it is empty")
    return text.checked(value)


def word(value: str) -> str:
    """Text that goes to the system as a path or a command."""
    if "\0" in value:
        raise invalid("it holds a NUL character")
    return filled(value)


def git_remote(value: str) -> str:
    """It is stored and shown, so it must hold no password."""
    from orch_inbox import credentials

    login = value.partition("://")[2].rpartition("@")[0]
    if ":" in login or credentials.found_in(login.encode(errors="replace")):
        raise invalid(
            "it holds a password", "Give the name of a remote, and let git's credential helper keep the password."
        )
    return word(value)


def path(value: str) -> str:
    return os.path.abspath(os.path.expanduser(word(value)))


def folder(value: str) -> str:
    if not os.path.isdir(found := path(value)):
        raise invalid(f"there is no folder {found}")
    return found


def assignment(value: str) -> tuple[str, str]:
    key, equals, rest = text.checked(value).partition("=")
    if not (key and equals):
        raise invalid(f"{text.clip(value, 80)!r} is not of the form NAME=VALUE")
    return key, rest


def whole_number(least: int, most: int = 2**31 - 1) -> Parser:
    def parse(value: str) -> int:
        digits = value.removeprefix("-")
        if not (digits.isdecimal() and len(digits) < 20 and least <= int(value) <= most):
            raise invalid(f"{text.clip(value, 80)!r} is not a whole number from {least} to {most}")
        return int(value)

    return parse


def dollars(value: str) -> float:
    number = value.strip().removeprefix("$")
    if not (number.replace(".", "", 1).isdecimal() and 0.000001 <= float(number) <= 10**9):
        raise invalid(f"{text.clip(value, 80)!r} is not an amount of dollars, such as 20 or 0.50")
    return float(number)


def one_of(choices: tuple[str, ...]) -> Parser:
    def parse(value: str) -> str:
        if value.lower() not in choices:
            shown = text.clip(value, 80)
            raise invalid(f"{shown!r} is not one of: {', '.join(choices)}.{did_you_mean(shown, choices)}")
        return value.lower()

    return parse


def timeout(value: str) -> int:
    """`90`, `0.5`, `15m`, `1h30m` or `forever`, in milliseconds."""
    rest = value.strip().lower()
    if rest == "forever":
        return FOREVER
    if rest.replace(".", "").isdecimal():
        rest += "s"
    total, parts = 0.0, 0
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND)):
        number, found, after = rest.partition(unit)
        if found and number.replace(".", "", 1).isdecimal():
            total, parts, rest = total + float(number) * size, parts + 1, after
    if rest or not parts or total > FOREVER:
        raise invalid(f"{text.clip(value, 80)!r} is not a duration such as 90, 0.5, 90s, 15m, 24h, 2d or 1h30m")
    return round(total)


def duration(value: str) -> int:
    if not (ms := timeout(value)):
        raise invalid("it must be longer than 0")
    return ms
