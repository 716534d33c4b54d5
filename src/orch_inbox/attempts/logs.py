"""Reading the log of a loop's command. Credentials that are known by their shape are masked on the way out."""

import os

from orch_inbox.runtime.context import Context
from orch_inbox.text import clip

_LONGEST_LINE = 2000


def read(ctx: Context, path: str, start: int, most: int, *, is_growing: bool) -> tuple[list[str], int]:
    """The lines from the offset `start` on, or as many of the last as fit `most` bytes. Also returns where they end."""
    if not os.path.isfile(path):
        return [], start
    with open(path, "rb") as log:
        size = os.fstat(log.fileno()).st_size
        begin = log.seek(max(start if start <= size else 0, size - most))  # it shrinks when its middle is left out
        content = log.read(most)
    if is_growing:
        content = content[: content.rfind(b"\n") + 1]
    lines = ctx.redact(content.decode(errors="replace")).splitlines()
    is_cut = begin > start and len(lines) > 1
    return [clip(line, _LONGEST_LINE) for line in lines[is_cut:]], begin + len(content)
