"""The look that all views share, and the one way in for users' text."""

from __future__ import annotations

import time
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from orch_inbox.clock import span

if TYPE_CHECKING:
    from orch_inbox.runtime.paging import Paged

_LOOKS = {
    "green": {"done": "✓", "answered": "✓", "landed": "✓"},
    "cyan": {"running": "●", "claimed": "●", "active": "●", "in_progress": "●", "working": "●", "checking": "●"},
    "blue": {"ready": "○", "dispatched": "◌", "pending": "◌", "to land": "↓", "handed in": "↓", "handed_in": "↓"},
    "yellow": {
        "blocked": "?",
        "open": "?",
        "question": "?",
        "suspended": "?",
        "unclaimed": "!",
        "released": "↺",
        "returned": "↺",
        "in review": "?",
        "paused": "‖",
        "limited": "‖",
        "silent": "!",
        "landing": "!",
        "lag": "!",
        "base": "!",
        "done_with_concerns": "⚠",
    },
    "red": {"failed": "✗", "stale": "!", "parked": "!", "expired": "!"},
    "dim": {"waiting": "·", "skipped": "–", "cancelled": "×", "withdrawn": "×"},
}
COLOURS = {status: colour for colour, marks in _LOOKS.items() for status in marks}
MARKS = {status: mark for marks in _LOOKS.values() for status, mark in marks.items()}

# Controls could move the cursor or retitle the window, and direction marks could make a command read as another.
_UNSAFE = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VISIBLE = {code: "�" for code in _UNSAFE if chr(code) not in "\n\t"}


@cache
def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(text: object, style: str = "") -> Text:
    return Text("" if text is None else str(text).replace("\r\n", "\n").translate(_VISIBLE), style)


def one_line(text: str | None, style: str = "") -> Text:
    line = plain(" ".join((text or "").split()), style)
    line.no_wrap, line.overflow = True, "ellipsis"
    return line


def state(status: str, label: str | None = None) -> Text:
    return Text(f"{MARKS.get(status, '·')} {label or status}", COLOURS.get(status, ""))


def command(line: str) -> Text:
    return Text.assemble(("  $ ", "dim"), plain(line, "bold"))


def local_time(iso: str) -> str:
    when = datetime.fromisoformat(iso).astimezone()
    return when.strftime("%H:%M:%S" if when.date() == datetime.now().date() else "%b %d %H:%M")


def time_left(iso: str) -> str:
    return span(max(0, int(datetime.fromisoformat(iso).timestamp() - time.time())) * 1000)


def table(headers: Iterable[str], rows: Iterable[Iterable[RenderableType]]) -> Table:
    """Every column keeps its width but the last, which takes what is left."""
    *narrow, wide = headers
    grid = Table(box=None, header_style="dim", pad_edge=False, expand=True)
    for header in narrow:
        grid.add_column(header, no_wrap=True)
    grid.add_column(wide, ratio=1, min_width=12)
    for row in rows:
        grid.add_row(*row)
    return grid


def more(data: Paged, shown: int) -> Iterable[RenderableType]:
    if (page := data["page"])["next"]:
        yield Text(f"{shown} of {page['total']} shown. Go on with --cursor {page['next']}; --limit 0 shows all.", "dim")
    elif data.get("more"):
        yield Text("There are more; --limit 0 shows all.", "dim")
