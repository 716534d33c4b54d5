"""The names of our branches."""

import os
import time

from orch_inbox.git import lock
from orch_inbox.git.program import Git
from orch_inbox.store import location

OURS = ("orch/*", "orch-*/*")
_LONGEST_LOCK = 2  # seconds


def usual(run_id: str, leaf: str) -> str:
    return f"orch/{run_id}/{leaf}"


def spare(branch: str) -> str:
    """Its name where a branch called `orch` or `orch/RUN` is in the way, since git keeps no branch below another."""
    return f"orch-{branch.removeprefix('orch/')}" if branch.startswith("orch/") else branch


def possible(git: Git, branch: str) -> str:
    blocked = git.commit_of("refs/heads/orch") or git.commit_of(f"refs/heads/{branch.rpartition('/')[0]}")
    return spare(branch) if blocked else branch


def keep(git: Git, commit: str, beside: str) -> str:
    """Give a commit a branch of its own, so that nothing can lose it."""
    git("update-ref", f"refs/heads/{(name := f'{beside}-left-{commit[:8]}')}", commit)
    return name


def move(git: Git, ref: str, new: str, old: str | None) -> None:
    """Move a ref of ours if it is at `old`. git holds its lock for moments, so an old one is a killed git's."""
    lock_file = f"{location.common_folder(location.checkout_root(git.folder) or git.folder)}/{ref}.lock"
    try:
        time.sleep(min(_LONGEST_LOCK, max(0, os.stat(lock_file).st_mtime + _LONGEST_LOCK - time.time())))
        os.unlink(lock_file)
    except FileNotFoundError:
        pass
    git("update-ref", ref, new, *([] if old is None else [old]))


def is_checked_out(git: Git, branch: str) -> bool:
    return f"refs/heads/{branch}" in checked_out(git)


def checked_out(git: Git) -> set[str]:
    with lock.on_the_worktrees(git):
        lines = git("worktree", "list", "--porcelain", "-z").split("\0")
        common = location.common_folder(location.checkout_root(git.folder) or git.folder)
        others = os.listdir(f"{common}/worktrees") if os.path.isdir(f"{common}/worktrees") else []
    found = {line.removeprefix("branch ") for line in lines if line.startswith("branch ")}
    for private in (common, *(f"{common}/worktrees/{name}" for name in others)):
        for kind in ("merge", "apply"):
            if os.path.isfile(path := f"{private}/rebase-{kind}/head-name"):  # HEAD is detached during a rebase
                with open(path, "rb") as file:
                    found.add(os.fsdecode(file.read()).strip())
    return found
