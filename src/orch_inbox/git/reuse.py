"""Using a worktree again at another commit, which writes only the files that differ."""

import os

from orch_inbox.git import branches, index
from orch_inbox.git.worktree import Worktree
from orch_inbox.store import location

_BYTECODE = "__pycache__/"


def is_possible(worktree: Worktree) -> bool:
    """Whether it is whole, belongs to this repository, and has no settings of its last user's."""
    if not os.path.isfile(f"{worktree.folder}/.git") or not os.path.isfile(f"{worktree.private}/index"):
        return False
    is_ours = location.common_folder(worktree.folder) == os.path.realpath(
        location.common_folder(worktree.repository.folder)
    )
    has_settings = any(os.path.exists(f"{worktree.private}/{name}") for name in ("info/sparse-checkout", "BISECT_LOG"))
    return is_ours and not (has_settings or worktree.operation())


def switch(worktree: Worktree, commit: str, ignored: set[str], *, drop_other_ignored: bool) -> None:
    """Make it as a new one at that commit would be, but for what git ignores, of which `ignored` is known."""
    git = index.using(worktree, "index")
    if any(path.endswith(_BYTECODE) for path in ignored):
        _drop_stale_bytecode(worktree, commit)
    git("checkout", "--quiet", "--force", "--detach", commit, "--")
    if worktree.branch:
        if git.attempt("update-ref", f"refs/heads/{worktree.branch}", commit, "")[0]:
            worktree.branch = branches.possible(git, worktree.branch)
            git("update-ref", f"refs/heads/{worktree.branch}", commit, "")
        git("symbolic-ref", "HEAD", f"refs/heads/{worktree.branch}")
    spared = [f"--exclude=/{_as_a_pattern(path)}" for path in ignored]
    git("clean", "--quiet", "--force", "--force", "-d", *(("-x", *spared) if drop_other_ignored else ()))
    if os.path.exists(reflog := f"{worktree.private}/logs/HEAD"):  # it tells what the last worker did here
        with open(reflog, "r+b") as file:
            last = file.readlines()[-1:]
            file.seek(0)
            file.writelines(last)
            file.truncate()
    os.utime(f"{worktree.private}/commondir")  # a stash from before this time is not the new worker's


def _drop_stale_bytecode(worktree: Worktree, commit: str) -> None:
    """Python takes its cache for valid if the source has the same size, and was written in the same second."""
    for path in worktree.git.paths("diff-tree", "-r", "--name-only", "HEAD", commit):
        folder, name = os.path.split(f"{worktree.folder}/{path}")
        if name.endswith(".py") and os.path.isdir(cache := f"{folder}/{_BYTECODE}"):
            for cached in os.listdir(cache):
                if cached.startswith(name.removesuffix("py")):
                    os.unlink(cache + cached)


def _as_a_pattern(path: str) -> str:
    return "".join(f"\\{char}" if char in "\\*?[ " else char for char in path)
