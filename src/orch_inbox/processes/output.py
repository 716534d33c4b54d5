"""Reading what a command wrote to a file of any size."""

import os

from orch_inbox.typing_lite import Callable

_MARGIN = 16_384  # longer than any credential, so that none is cut before it is recognised


def tail(fd: int, redact: Callable[[str], str], start: int = 0, size: int = 800) -> str:
    """The last whole lines from the offset `start` on, redacted. They fit a summary unclipped."""
    begin = max(start, os.fstat(fd).st_size - size - _MARGIN)
    text = redact(os.pread(fd, size + _MARGIN, begin).decode(errors="replace")).strip()
    if begin > start:
        text = text[len(text) // 10 :]  # redacting shortens it, and its start may be the end of a credential
    if begin == start and len(text) <= size:
        return text
    return text[-size:].partition("\n")[2] or text[-size:]
