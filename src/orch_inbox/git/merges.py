"""Merging commits into one, with no checkout at all."""

from orch_inbox.errors import OrchError
from orch_inbox.git.program import Git, printable
from orch_inbox.typing_lite import Mapping, Sequence

_USAGE_ERROR = 129


class Conflict(Exception):
    def __init__(self, commits: list[str], files: list[str]) -> None:
        self.commits = commits
        self.files = files


class Merger:
    """Merges in halves. One after another, git would walk all the earlier merges again for each."""

    def __init__(self, git: Git, names: Mapping[str, str], *, keep_conflicts: bool = False) -> None:
        """`names` says what to call each commit that is to be merged."""
        self._git = git.identified()
        self._names = names
        self._keep_conflicts = keep_conflicts
        wanted = "".join(f"{commit}\n" for commit in names)
        dated = git("rev-list", "--no-walk", "--timestamp", "--stdin", input=wanted).splitlines()
        self._dates = {commit: int(date) for date, commit in map(str.split, dated)}

    def merge(self, commits: Sequence[str]) -> str:
        if len(commits) == 1:
            return commits[0]
        earlier, later = commits[: len(commits) // 2], commits[len(commits) // 2 :]
        ours, theirs = self.merge(earlier), self.merge(later)
        tree, files = merge_trees(self._git, ours, theirs)
        if files and not self._keep_conflicts:
            raise self._narrow_down(ours, earlier, later, files)
        # Dated as the latest of them, so that merging the same commits again gives the same commit.
        date = f"{max(self._dates[commit] for commit in commits)} +0000"
        names = ", ".join(self._names[commit] for commit in later[:3]) + " and others" * (len(later) > 3)
        dated = self._git.but(GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
        return dated("commit-tree", tree, "-p", ours, "-p", theirs, "-m", f"Merge {names}")

    def _narrow_down(self, ours: str, earlier: Sequence[str], later: Sequence[str], files: list[str]) -> Conflict:
        for commit in later:
            if clashing := merge_trees(self._git, ours, commit)[1]:
                rivals = [other for other in earlier if merge_trees(self._git, other, commit)[1]]
                return Conflict([*(rivals or earlier), commit], clashing)
        return Conflict([*earlier, *later], files)


def merge_trees(git: Git, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The tree that two commits make together, and the files in which they conflict."""
    how = ("--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z")
    status, output, complaint = git.attempt("merge-tree", *how, ours, theirs)
    if status not in (0, 1) or not output:
        why = "it needs git 2.38 or later" if status == _USAGE_ERROR else complaint
        raise OrchError("storage", f"git merge-tree failed: {why}")
    tree, *files = filter(None, output.split("\0"))
    return tree, printable(files or ["(a folder's rename)"] * status)


def combine(git: Git, commits: Sequence[str]) -> str:
    """One commit with the work of them all, and with markers where they conflict."""
    if len(commits) == 1:
        return commits[0]
    return Merger(git, dict.fromkeys(commits, "upstream work"), keep_conflicts=True).merge(commits)
