"""Asks the person at the terminal, and closes itself if the question is settled some other way."""

import os
import select
import termios
from collections.abc import Callable

from rich.text import Text

from orch_inbox.cli.views import questions
from orch_inbox.cli.views.style import console, plain
from orch_inbox.core import forms
from orch_inbox.core.views import QuestionView
from orch_inbox.errors import OrchError, invalid

_LOOK_EVERY = 0.05


def ask(question: QuestionView, still_open: Callable[[], bool]) -> list[str] | None:
    screen = console(stderr=True)
    termios.tcflush(0, termios.TCIFLUSH)  # what was typed before the question appeared is no answer to it
    screen.print(questions.card(question, numbered=True))
    label = "Your answer" if not question["options"] else "Choose one or more" if question["multi"] else "Choose"
    try:
        while True:
            screen.print(Text(f"{label}: ", "bold"), end="")
            if (line := _read_line(still_open)) is None:
                break
            try:
                given = _by_name(question, line.decode())
                if question["kind"] == "review":
                    given = _with_a_note(question, given, still_open)
                else:
                    forms.read_answer(question, given)
            except (OrchError, UnicodeDecodeError) as error:
                screen.print(plain(str(error), "red"))
            else:
                return given
    except BaseException:
        _abandon()
        raise
    _abandon()
    return None


def _with_a_note(question: QuestionView, given: list[str], still_open: Callable[[], bool]) -> list[str]:
    verdict, note = forms.with_a_note(question, given)
    if forms.read_answer(question, verdict) != forms.CHANGES or note:
        return given
    console(stderr=True).print(Text("What must change: ", "bold"), end="")
    if not (note := (_read_line(still_open) or b"").decode().strip()):
        raise invalid("the author needs a note")
    return [f"{forms.CHANGES}: {note}"]


def _abandon() -> None:
    termios.tcflush(0, termios.TCIFLUSH)  # half an answer must not reach the shell
    console(stderr=True).print()


def _read_line(still_open: Callable[[], bool]) -> bytes | None:
    while still_open():
        if select.select([0], [], [], _LOOK_EVERY)[0]:
            return os.read(0, 65536) or None
    return None


def _by_name(question: QuestionView, line: str) -> list[str]:
    """Options can be picked by their number too."""
    line = line.strip()
    numbers = {str(number): choice["id"] for number, choice in enumerate(question["options"], 1)}
    parts = line.replace(",", " ").split()
    return [numbers[part] for part in parts] if parts and all(part in numbers for part in parts) else [line]
