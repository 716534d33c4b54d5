"""Help, completion and usage errors, from Typer, which is given the commands' own declarations."""

import io
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from inspect import Parameter as Slot
from inspect import Signature
from typing import Any

import typer

from orch_inbox import __version__
from orch_inbox.cli.catalog import ABOUT, COMMANDS, find
from orch_inbox.cli.fast_parser import Call
from orch_inbox.errors import invalid
from orch_inbox.parameters import Parameter
from orch_inbox.runtime.command import Command, Raw

_EXIT_CODES = "Exit codes: 0 done, 1 refused, 2 bad input, 3 nothing came, 4 the database or the machine."


def read(program: str, argv: list[str]) -> Call | str:
    """The call that the line makes, or the text that it asks for: help, the version, a completion script."""
    raw: Raw = {}
    chosen: list[Command] = []
    app = _build(program, raw, chosen.append, {*argv} if argv else None)
    printed = _Captured()
    try:
        with redirect_stdout(printed):
            app(argv or ["--help"], prog_name=program, standalone_mode=False)
    except typer.TyperException as error:
        where = getattr(getattr(error, "ctx", None), "command_path", program)
        raise invalid(error.format_message(), f"{where} --help") from None
    except SystemExit:  # how completion ends
        pass
    return Call(chosen[0], raw) if chosen else printed.text()


class _Captured(io.TextIOWrapper):
    """Holds what Typer prints, and still lets it use colour on a terminal."""

    def __init__(self) -> None:
        self._bytes = io.BytesIO()
        self._terminal = sys.stdout.isatty()
        super().__init__(self._bytes, encoding="utf-8", write_through=True)

    def isatty(self) -> bool:
        return self._terminal

    def text(self) -> str:
        return self._bytes.getvalue().decode()


def _build(program: str, raw: Raw, choose: Callable[[Command], None], words: set[str] | None) -> typer.Typer:
    """Options are slow to declare, so only a command that `words` could name gets them. Completion has no words."""

    def group(name: str, *more: Slot) -> typer.Typer:
        app = typer.Typer(
            help=ABOUT[name], pretty_exceptions_enable=False, rich_markup_mode="markdown", add_completion=bool(more)
        )
        app.callback(epilog=_EXIT_CODES if more else None)(_collector(raw, [*more], lambda: None))
        return app

    version = _switch("--version", "Show the version.", is_eager=True, callback=_show_version)
    root = group(program, _slot("version", bool, version))
    groups = {"": root}
    for name in COMMANDS[program]:
        command = find(program, name)
        parent, _, leaf = name.rpartition(" ")
        if parent not in groups:
            groups[parent] = group(parent)
            root.add_typer(groups[parent], name=parent)
        slots = [slot for parameter in command.parameters for slot in _slots(parameter) if not words or leaf in words]
        examples = "\n\n".join(f"Example: `{line}`" for line in command.examples)
        collect = _collector(raw, slots, lambda command=command: choose(command))  # type: ignore[misc]
        groups[parent].command(leaf, help=command.help, epilog=examples)(collect)
    return root


def _collector(raw: Raw, slots: list[Slot], then: Callable[[], None]) -> Callable[..., None]:
    """`--db` and `--json` are declared at every level: stripping them first would mistake `--body --json`."""

    def collect(**given: Any) -> None:
        for name, value in given.items():
            if value is not None and value is not False and value != []:
                values = ["true"] if value is True else [value] if isinstance(value, str) else value
                raw.setdefault(name.removesuffix("_").replace("_", "-"), []).extend(values)
        then()

    where = typer.Option(
        None, "--db", metavar="PATH", help="The database. Default: ORCH_DB, else .orch/coord.db in the project."
    )
    as_json = _switch("--json", "Print one JSON document.")
    slots = [*slots, _slot("db", list[str] | None, where), _slot("json", bool, as_json)]
    collect.__signature__ = Signature(slots)  # type: ignore[attr-defined]
    collect.__annotations__ = {slot.name: slot.annotation for slot in slots}
    return collect


def _slots(parameter: Parameter) -> list[Slot]:
    """Everything is optional text here. The binder parses and requires, for this route as for the others."""
    option, help = parameter.option, parameter.help
    if option.positional:
        kind = list[str] | None if option.many else str | None
        return [_slot(parameter.flag, kind, typer.Argument(None, metavar=option.metavar, help=help))]
    if option.switch:
        return [_slot(parameter.flag, bool, _switch(parameter.label, help))]
    complete = (lambda: list(option.choices)) if option.choices else None
    declared = {
        parameter.flag: typer.Option(None, parameter.label, metavar=option.metavar, help=help, autocompletion=complete)
    }
    if parameter.twin:
        declared[parameter.twin] = typer.Option(
            None, f"--{parameter.twin}", metavar="FILE", help=f"{parameter.label} from a file; `-` is stdin."
        )
    return [_slot(flag, list[str] | None, declaration) for flag, declaration in declared.items()]


def _switch(flag: str, help: str, **more: Any) -> Any:
    return typer.Option(False, flag, help=help, metavar=" ", **more)  # Typer's own `<bool>` reads as if it took a value


def _slot(flag: str, kind: Any, declaration: Any) -> Slot:
    return Slot(flag.replace("-", "_") + "_", Slot.KEYWORD_ONLY, default=declaration, annotation=kind)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit
