"""Keeping what a command writes, however much that is: its end in memory, and both ends in a log."""

import os

from orch_inbox.credentials import MASK
from orch_inbox.typing_lite import Callable, Sequence

_MARGIN = 16_384  # longer than any credential, so that none is cut before it is recognised
_LONGEST_TAIL = 4000
KEPT_AT_EACH_END = 4 * 1024 * 1024
CUT = b"\n[The middle of this log was left out.]\n"


class Tail:
    def __init__(self) -> None:
        self._bytes, self._is_whole = b"", True

    def add(self, chunk: bytes) -> None:
        kept = (joined := self._bytes + chunk)[-(_LONGEST_TAIL + _MARGIN) :]
        self._bytes, self._is_whole = kept, self._is_whole and len(kept) == len(joined)

    def text(self, redact: Callable[[str], str], size: int = 800) -> str:
        """The last whole lines, redacted. They fit a summary unclipped."""
        text = redact(self._bytes.decode(errors="replace")).strip()
        if not self._is_whole:
            text = text[len(text) // 10 :]  # redacting shortens it, and its start may be the end of a credential
        elif len(text) <= size:
            return text
        return text[-size:].partition("\n")[2] or text[-size:]


class Log:
    """A file of at most four times `KEPT_AT_EACH_END`. A full disk loses the log, and fails no task.

    It masks the values of the writer's secrets, which a reader could not recognise.
    """

    def __init__(self, path: str, secrets: Sequence[str]) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        self._size = os.fstat(self._fd).st_size
        self._secrets = [os.fsencode(secret) for secret in secrets]
        self._longest = max(map(len, self._secrets), default=0)
        self._held = b""  # the end of an unfinished line, which may be the start of a secret

    def write(self, chunk: bytes) -> None:
        chunk = self._held + chunk
        for secret in self._secrets:
            chunk = chunk.replace(secret, MASK.encode())
        safe = max(chunk.rfind(b"\n") + 1, len(chunk) - self._longest)
        self._held = chunk[safe:]
        self._append(chunk[:safe])

    def _append(self, chunk: bytes) -> None:
        try:
            if self._size + len(chunk) > 4 * KEPT_AT_EACH_END:
                end = os.pread(self._fd, KEPT_AT_EACH_END, self._size - KEPT_AT_EACH_END)
                os.ftruncate(self._fd, KEPT_AT_EACH_END)
                self._size, chunk = KEPT_AT_EACH_END, CUT + (end.partition(b"\n")[2] or end) + chunk
            self._size += os.write(self._fd, chunk)
        except OSError:
            pass

    def close(self) -> None:
        self._append(self._held)
        os.close(self._fd)
