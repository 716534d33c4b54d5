"""A lock that git commands inherit."""

import fcntl
import os

from orch_inbox.git.program import Git
from orch_inbox.store import location


class Lock:
    """Held until this process and the git commands that it started have all ended, however they end."""

    def __init__(self, path: str, git: Git) -> None:
        self._path = path
        self._git = git

    def __enter__(self) -> None:
        self.acquire(wait=True)

    def __exit__(self, *error: object) -> None:
        self.release()

    def acquire(self, *, wait: bool) -> bool:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        self._fd = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            os.close(self._fd)
            return False
        self._git.locks.append(self._fd)
        return True

    def name(self) -> str:
        """A name that every holder of this lock has, and no holder of another, on whatever machine."""
        if not os.fstat(self._fd).st_size:
            os.write(self._fd, os.urandom(8))
        return os.pread(self._fd, 8, 0).hex()

    def release(self) -> None:
        self._git.locks.remove(self._fd)
        fcntl.flock(self._fd, fcntl.LOCK_UN)  # a daemon that git started may have kept the descriptor
        os.close(self._fd)


def on_the_worktrees(git: Git) -> Lock:
    """git trips over a worktree that another git has half added or removed."""
    root = location.checkout_root(git.folder) or git.folder
    return Lock(f"{location.common_folder(root)}/orch-worktrees.lock", git)
