"""`--relay`: the program that started us shows the prompt. It is how Pi's extension asks without holding any rule."""

import os
import select
import sys

from orch_inbox import jsontext
from orch_inbox.core import forms
from orch_inbox.core.views import QuestionView
from orch_inbox.errors import OrchError, invalid
from orch_inbox.typing_lite import Callable, Data, Iterator

_LOOK_EVERY = 0.05


def ask(question: QuestionView, still_open: Callable[[], bool]) -> list[str] | None:
    """Writes the question as a line of JSON to stderr, and reads a line with a JSON list of answers from stdin.

    After a line that is no answer, the question is written again, with an `error`.
    """
    _tell({"question": question})
    for line in _lines(still_open):
        try:
            return _answers(question, line)
        except OrchError as error:
            _tell({"question": question, "error": error.message})
    return None


def _tell(message: Data) -> None:
    print(jsontext.dumps(message), file=sys.stderr, flush=True)


def _lines(still_open: Callable[[], bool]) -> Iterator[bytes]:
    rest = b""
    while still_open():
        if select.select([0], [], [], _LOOK_EVERY)[0]:
            if not (chunk := os.read(0, 65536)) and not rest:
                raise KeyboardInterrupt  # whoever wanted the answer is gone
            *lines, rest = (rest + (chunk or b"\n")).split(b"\n")
            yield from lines


def _answers(question: QuestionView, line: bytes) -> list[str]:
    import json  # not for the many commands that are simply allowed

    try:
        given = json.loads(line)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, list) or not all(isinstance(answer, str) for answer in given):
        raise invalid('an answer is a JSON list of text, such as ["deny"]')
    forms.read_answer(question, given)
    return given
