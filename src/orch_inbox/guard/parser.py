"""Shell text to a syntax tree, by way of `shfmt --to-json`."""

import os
import sys
import time

import apsw

from orch_inbox import jsontext
from orch_inbox.errors import OrchError
from orch_inbox.processes.capture import OverLimit, capture
from orch_inbox.text import MIB
from orch_inbox.typing_lite import Callable, Data

MAX_TEXT = 2 * MIB
MAX_TREE = 8 * MIB  # about 10,000 words
_LONG_TEXT = 8192
_SECONDS_IF_LONG = 0.7
_SECONDS = 20  # short text cannot be slow to parse, so only a stalled machine meets this
HOW_TO_INSTALL = "Install shfmt: `apt install shfmt`, `brew install shfmt`, or conda-forge's go-shfmt."


class Unreadable(Exception):
    """The text does not parse, or is past a limit. Its message says which, and never quotes the text."""


def find_shfmt() -> str:
    beside_us = (getattr(sys, "_MEIPASS", ""), os.path.dirname(sys.executable))
    for folder in filter(os.path.isabs, (*beside_us, *os.get_exec_path())):
        if os.access(path := os.path.join(folder, "shfmt"), os.X_OK):
            return path
    raise OrchError("cannot_start", "the guard needs the shell parser shfmt, which is not on PATH", HOW_TO_INSTALL)


class Parser:
    """The limits are for a whole line, with all the scripts inside it."""

    def __init__(self, meanwhile: Callable[[], None]) -> None:
        """`meanwhile` is called while shfmt starts up."""
        self._meanwhile = meanwhile
        self._shfmt = find_shfmt()
        self._began = time.monotonic()
        self._room = MAX_TREE

    def parse(self, source: bytes) -> Data:
        if len(source) > MAX_TEXT:
            raise Unreadable(f"It is longer than {MAX_TEXT // MIB} MiB.")
        deadline = time.monotonic() + _SECONDS_IF_LONG if len(source) > _LONG_TEXT else self._began + _SECONDS
        try:
            status, tree, _ = capture(
                [self._shfmt, "-ln", "bash", "--to-json"],
                {},
                input=source,
                deadline=deadline,
                room=self._room,
                meanwhile=self._meanwhile,
            )
            if status:
                raise Unreadable("It does not parse as a shell command.")
            self._room -= len(tree)
            parsed: Data = jsontext.loads(tree.decode())
        except (OverLimit, apsw.SQLError, RecursionError):
            raise Unreadable("It has too many words, or is nested too deeply, to be read.") from None
        return parsed
