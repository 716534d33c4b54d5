"""An index of our own for a worktree, which always holds the baseline.

The worker may stage, commit, switch or hide whatever it likes. Compared with this index, the folder still shows all
that it has changed.
"""

import os

from orch_inbox.git.program import Git
from orch_inbox.git.worktree import Worktree


def path_of(worktree: Worktree, name: str = "orch-index") -> str:
    return f"{worktree.private}/{name}"


def using(worktree: Worktree, name: str = "orch-index") -> Git:
    """A git that works on that index. The caller holds the worktree's lock, so any lock of git's is a dead one's."""
    if os.path.exists(lock := path_of(worktree, f"{name}.lock")):
        os.unlink(lock)
    return worktree.git.but(GIT_INDEX_FILE=path_of(worktree, name))


def copy(worktree: Worktree, source: str, target: str) -> None:
    """Copy an index with its time, by which git knows which files it must read again."""
    with open(path_of(worktree, source), "rb") as old, open(path_of(worktree, target), "wb") as new:
        new.write(old.read())
        new.flush()
        os.utime(new.fileno(), ns=(written := os.fstat(old.fileno()).st_mtime_ns, written))


def hold(worktree: Worktree, baseline: str) -> None:
    using(worktree)("read-tree", "--reset", "--no-sparse-checkout", baseline)
