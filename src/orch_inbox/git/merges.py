"""Merging results into one commit, with no checkout at all."""

from orch_inbox.errors import OrchError
from orch_inbox.git.program import Git, printable


class Conflict(Exception):
    def __init__(self, tasks: list[str], files: list[str]) -> None:
        self.tasks = tasks
        self.files = files


def merge(git: Git, base: str, results: dict[str, str]) -> tuple[str, list[str]]:
    """`results` maps tasks to commits. Returns the merged commit, and the tasks that no other contained."""
    by_commit = {commit: task for task, commit in results.items()}
    git.identify()
    head = base
    merged: list[str] = []
    for commit in git.independent(list(by_commit)):
        task = by_commit[commit]
        if git.contains(commit, head):
            head = commit
        elif not git.contains(head, commit):
            tree, files = _merge_trees(git, head, commit)
            if files:
                rivals = [other for other in merged if _merge_trees(git, results[other], commit)[1]]
                raise Conflict([*(rivals or merged), task], files)
            # Dated as the result, so that merging the same results again gives the same commit.
            date = git("show", "--no-patch", "--no-show-signature", "--format=%cI", commit)
            git.env |= {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
            head = git("commit-tree", tree, "-p", head, "-p", commit, "-m", f"Merge task {task}")
        merged.append(task)
    return head, merged


def is_checked_out(git: Git, ref: str) -> bool:
    return f"branch {ref}" in git("worktree", "list", "--porcelain", "-z").split("\0")


def _merge_trees(git: Git, ours: str, theirs: str) -> tuple[str, list[str]]:
    status, output, complaint = git.attempt(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs
    )
    if status not in (0, 1) or not output:
        raise OrchError("storage", f"git merge-tree failed (it needs git 2.38 or later): {complaint}")
    tree, *files = filter(None, output.split("\0"))
    return tree, printable(files or ["(a folder's rename)"] * status)
