"""Wakes the processes that wait on a SQLite file, with no socket, process id or daemon.

Waiters hold a named pipe open for reading. A writer opens it and closes it, which hangs up on all of
them at once. Nothing is ever written, so a dead waiter leaves nothing to drain.
"""

import os

_POLL_WITHOUT_PIPE = 0.05


class Bell:
    def __init__(self, database: str) -> None:
        self._path = f"{database}-bell"
        self._reader: int | None = None

    def ring(self, *, remove: bool = False) -> None:
        try:
            writer = os.open(self._path, os.O_WRONLY | os.O_NONBLOCK)
            try:
                if remove:
                    os.unlink(self._path)
            finally:
                os.close(writer)
        except OSError:
            pass  # nobody is waiting

    def listen(self) -> None:
        self._stop_listening()
        try:
            if not os.path.exists(self._path):
                os.mkfifo(self._path)
            self._reader = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            pass  # a race for the pipe, or a file system without pipes: `sleep` polls instead

    def sleep(self, seconds: float, alarm: int | None) -> None:
        import select

        poller = select.poll()
        for fd in (self._reader, alarm):
            if fd is not None:
                poller.register(fd, select.POLLIN)
        poller.poll(1000 * (min(seconds, _POLL_WITHOUT_PIPE) if self._reader is None else seconds))

    def close(self) -> None:
        """Leave no pipe behind. The ring makes any other waiter create a new one."""
        if self._reader is not None:
            self.ring(remove=True)
        self._stop_listening()

    def _stop_listening(self) -> None:
        if self._reader is not None:
            os.close(self._reader)
            self._reader = None
