"""Splits a line into the commands that it would run: its units."""

from itertools import pairwise

from orch_inbox.guard import words, wrappers
from orch_inbox.guard.parser import Parser, Unreadable
from orch_inbox.guard.words import Word
from orch_inbox.typing_lite import Any, Callable, Data

MAX_SCRIPTS = 40
MAX_WRAPPERS = 40
_UNSEEN = Word(words.SUBSTITUTION, len(words.SUBSTITUTION), is_stream=True)
_POSITIONS = frozenset(("Pos", "End", "Position", "ValuePos", "ValueEnd", "OpPos", "Left", "Right", "Semicolon"))

Stdin = Word | None
"""What a command reads: text that is in the line, `_UNSEEN` for another command's output, or None."""


class Unit:
    def __init__(self, command: list[Word]) -> None:
        self.program = command[0].program
        self.arguments = [word.text for word in command[1:]]
        self.name = self.program or command[0].text
        self.only_starts_another = False
        # Words that could turn into any option: an unknown one that is no option's value, or those that xargs adds.
        self.open_ended = any(
            word.known_from and not before.text.startswith("--") and before.text not in ("answer", "skip")
            for before, word in pairwise(command)
        )

    @property
    def text(self) -> str:
        return " ".join((self.name, *self.arguments))


class Line:
    """Raises `Unreadable` if any of it does not parse or is past a limit."""

    def __init__(self, text: str, meanwhile: Callable[[], None] = lambda: None) -> None:
        self.units: list[Unit] = []
        self.unseen: list[Unit] = []  # shells that are given text which cannot be known
        self.written: list[str] = []  # the targets of redirections
        self._parser = Parser(meanwhile)
        self._scripts: list[tuple[Word, Stdin, Unit | None]] = [(Word(text), None, None)]
        for count, (script, stdin, shell) in enumerate(self._scripts):
            if count > MAX_SCRIPTS:
                raise Unreadable(f"It has more than {MAX_SCRIPTS} scripts inside it.")
            first = len(self.units)
            self._walk(script.text.encode(errors="replace"), stdin)
            # Variables among a script's arguments are everyday; one in a command's place could be anything.
            if shell and script.known_from and any(unit.program is None for unit in self.units[first:]):
                self.unseen.append(shell)

    def _walk(self, source: bytes, stdin: Stdin) -> None:
        """Visits every node, so that no place in which a command can stand needs to be known here."""
        todo: list[tuple[Any, Stdin]] = [(self._parser.parse(source), stdin)]
        while todo:
            node, stdin = todo.pop()
            if isinstance(node, list):
                todo += [(item, stdin) for item in reversed(node)]
                continue
            kind = node.get("Type")
            if "Redirs" in node:
                stdin = self._redirected(node, source, stdin)
            if kind == "CallExpr" and node.get("Args"):
                self._add([words.read(word, source) for word in node["Args"]], stdin, 0)
            elif kind == "BinaryCmd" and _operator(node, source) == "|":
                todo += [(node["Y"], _output_of(node["X"], source)), (node["X"], stdin)]
                continue
            elif kind == "ProcSubst" and _operator(node, source) == ">":
                stdin = _UNSEEN
            children = [
                child for key, child in node.items() if key not in _POSITIONS and isinstance(child, list | dict)
            ]
            todo += [(child, stdin) for child in reversed(children)]

    def _redirected(self, statement: Data, source: bytes, stdin: Stdin) -> Stdin:
        for redirect in statement["Redirs"] or ():
            operator, target = _operator(redirect, source), words.read(redirect["Word"], source)
            if ">" in operator:
                self.written.append(target.text)
            elif (redirect.get("N") or {}).get("Value", "0") != "0" or target.text in ("0", *wrappers.STDIN):
                continue
            elif operator.startswith("<<"):
                stdin = target if operator == "<<<" else words.heredoc(redirect, source)
            else:
                stdin = _UNSEEN if target.is_stream else None
        return stdin

    def _add(self, command: list[Word], stdin: Stdin, depth: int) -> None:
        if depth > MAX_WRAPPERS:
            raise Unreadable(f"It has more than {MAX_WRAPPERS} wrappers around one command.")
        unit = Unit(command)
        unit.open_ended |= bool(depth) and self.units[-1].program == "xargs"
        self.units.append(unit)
        for inner in wrappers.inside(
            "sh" if unit.program is None and "SHELL" in unit.name else unit.program, command[1:]
        ):
            if isinstance(inner, list):
                if inner:
                    self._add(
                        inner, None if unit.program == "xargs" and not _runs_its_input(inner) else stdin, depth + 1
                    )
            elif (script := inner if isinstance(inner, Word) else stdin) is None:
                continue
            elif words.SUBSTITUTION in script.text or script.text.strip() == "{}":
                self.unseen.append(unit)
            else:
                self._scripts.append((script, stdin if script is inner else None, unit))
            is_the_systems = command[0].text.rpartition("/")[0] in ("", "/bin", "/usr/bin")
            unit.only_starts_another = is_the_systems and wrappers.only_starts(unit.program)
        if unit.program in wrappers.SHELLS and _runs_its_input(command) and stdin:
            self.unseen.append(unit)


def _runs_its_input(command: list[Word]) -> bool:
    """`xargs sh -c`, where the script is what xargs reads."""
    return command[0].program in wrappers.SHELLS and command[-1].text == "-c"


def _operator(node: Data, source: bytes) -> str:
    """From the source, since shfmt's releases number the operators differently."""
    start = source[(offset := node["OpPos"]["Offset"]) : offset + 3].decode("latin-1")
    return next((operator for operator in ("<<<", "<<", "<>", "&>", "||") if start.startswith(operator)), start[0])


def _output_of(statement: Data, source: bytes) -> Word:
    """What the left of a pipe writes, if that is spelled out in the line."""
    command = statement.get("Cmd") or {}
    if command.get("Type") != "CallExpr" or not command.get("Args"):
        return _UNSEEN
    program, *arguments = (words.read(word, source) for word in command["Args"])
    if program.text in ("echo", "printf") and not (
        program.text == "printf" and any("%" in word.text for word in arguments)
    ):
        said = words.joined([word for word in arguments if word.text not in ("-e", "-n", "-E")])
        text = said.text.replace("\\n", "\n")
        return _UNSEEN if "\\" in text else Word(text, said.known_from)
    heredocs = [redirect for redirect in statement.get("Redirs") or () if _operator(redirect, source) == "<<"]
    return words.heredoc(heredocs[-1], source) if program.text == "cat" and heredocs and not arguments else _UNSEEN
