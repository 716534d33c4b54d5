"""A lock that git commands inherit."""

import fcntl
import os

from orch_inbox.git.program import Git


class Lock:
    """Held until this process and the git commands that it started have all ended, however they end."""

    def __init__(self, path: str, git: Git) -> None:
        self._path = path
        self._git = git

    def __enter__(self) -> None:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        self._fd = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        fcntl.flock(self._fd, fcntl.LOCK_EX)
        self._git.locks.append(self._fd)

    def __exit__(self, *error: object) -> None:
        self._git.locks.remove(self._fd)
        fcntl.flock(self._fd, fcntl.LOCK_UN)  # a daemon that git started may have kept the descriptor
        os.close(self._fd)
