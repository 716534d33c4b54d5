"""Making a commit of chosen files of a worktree, and putting the attempt's branch there."""

import os

from orch_inbox.git import branches, index
from orch_inbox.git.program import Git, joined
from orch_inbox.git.snapshot import Snapshot
from orch_inbox.git.worktree import Worktree
from orch_inbox.store import location
from orch_inbox.typing_lite import Iterable, Sequence

_NEXT = "orch-next-index"


def write_tree(worktree: Worktree, snapshot: Snapshot, paths: set[str]) -> str:
    """The baseline, with these paths as they are in the folder."""
    index.copy(worktree, "orch-index", _NEXT)
    git = index.using(worktree, _NEXT)
    entries = [f"{entry}\t{path}" for path, entry in snapshot.absent.items()]
    for how, lines in (
        (("--force-remove", "--stdin"), paths & snapshot.deleted),
        (("--index-info",), entries),
        (("--skip-worktree", "--stdin"), snapshot.absent),
        (("--add", "--replace", "--stdin"), paths - snapshot.deleted),
    ):
        if lines:
            git("update-index", "-z", *how, input=joined(sorted(lines)))
    return git("write-tree")


def lacking(worktree: Worktree, paths: Iterable[str]) -> list[str]:
    """Those of which the tree that was last written has nothing."""
    return [path for path in paths if not index.using(worktree, _NEXT).paths("ls-files", "--", path)]


def untracked(worktree: Worktree, paths: Sequence[str]) -> list[str]:
    """The files at or below these paths that the tree that was last written does not have, ignored ones included."""
    return index.using(worktree, _NEXT).paths("ls-files", "--others", "--", *paths)


def commit(worktree: Worktree, tree: str, parents: Sequence[str], message: str, *, even_if_empty: bool) -> str:
    """Commit a tree, unless its one parent has that tree already."""
    if not even_if_empty and len(parents) == 1 and worktree.git("rev-parse", f"{parents[0]}^{{tree}}") == tree:
        return parents[0]
    return commit_tree(worktree.git.identified(), tree, parents, message)


def commit_tree(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    flags = [word for parent in parents for word in ("-p", parent)]
    return git("commit-tree", tree, *flags, input=message.replace("\0", ""))


def move_to(worktree: Worktree, commit: str, head: str | None) -> None:
    """Put the branch and the worktree's HEAD at the commit of the tree that was last written.

    No other branch is moved: the worker may have checked out one of the user's.
    """
    git, ref = worktree.git, f"refs/heads/{worktree.branch}"
    for lock in (f"{worktree.private}/HEAD.lock", f"{location.common_folder(worktree.folder)}/{ref}.lock"):
        if os.path.exists(lock):  # a killed git left it
            os.unlink(lock)
    if git.attempt("symbolic-ref", "--quiet", "HEAD")[1] != ref:
        if (tip := git.commit_of(ref)) and tip != head and not git.contains(commit, tip):
            branches.keep(git, tip, worktree.branch or "")
        git("update-ref", ref, head or commit)
        git("symbolic-ref", "HEAD", ref)
    git("update-ref", "-m", "commit: saved", ref, commit)
    os.replace(index.path_of(worktree, _NEXT), index.path_of(worktree, "index"))
    if worktree.merging():
        git("merge", "--quit")


def detach(worktree: Worktree, commit: str) -> None:
    """Let go of the branch, so that the user can check it out."""
    worktree.git("update-ref", "--no-deref", "HEAD", commit)
