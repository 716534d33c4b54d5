"""Reading what a command wrote to a file of any size."""

import os


def tail(fd: int, start: int = 0, size: int = 800) -> str:
    """The last whole lines from the offset `start` on. They fit a summary unclipped."""
    begin = max(start, os.fstat(fd).st_size - size)
    text = os.pread(fd, size, begin).decode(errors="replace").strip()
    return (text.partition("\n")[2] or text) if begin > start else text
