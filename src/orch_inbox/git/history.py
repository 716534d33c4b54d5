"""What a worker has done with git in its worktree: the commits that it made, took in, left behind or stashed."""

from orch_inbox.git import branches, merges
from orch_inbox.git.program import Git
from orch_inbox.git.worktree import Worktree
from orch_inbox.typing_lite import Iterator, Sequence

_SWITCH = "checkout: moving from "
_OTHERS_REFS = (
    *(f"--exclude={pattern}" for pattern in branches.OURS),
    "--branches",
    *(f"--exclude=*/{pattern}" for pattern in branches.OURS),
    "--remotes",
    "--tags",
)


class History:
    def __init__(self, worktree: Worktree, floors: Sequence[str], start: str, tip: str = "HEAD") -> None:
        self._git = git = worktree.git
        self._floors, self._start, self._branch = floors, start, worktree.branch
        log = git.attempt("log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--")[1].splitlines()
        self._moves = [(commit, why) for commit, _, why in (line.partition(" ") for line in reversed(log))]
        self._made = {commit for commit, why in self._moves if why and not _only_moves(why)}
        self.head = git.commit_of(tip)
        self.heads = [*filter(None, [self.head]), *worktree.merging()]
        self._versions: list[tuple[str, str]] | None = None
        self.own: dict[str, list[str]] = {}  # the commits of this attempt, each with its parents
        self.taken_in: list[str] = []  # the tips of other people's commits that it merged, or rebased onto
        if not set(self.heads) <= set(floors):
            beyond = git.parents(self.heads, floors)
            ours = self._ours_among(set(beyond))
            below = [*self.heads, *(parent for commit in sorted(ours) for parent in beyond[commit])]
            self.taken_in = [commit for commit in dict.fromkeys(below) if commit in beyond and commit not in ours]
            recent = git.parents(self.heads, [start]) if self.heads != [start] else {}
            self.own = {commit: parents for commit, parents in recent.items() if commit in ours}

    def _ours_among(self, commits: set[str]) -> set[str]:
        """Those that this attempt or an earlier one made. Any other is on somebody else's branch."""
        if commits <= self._made:  # which spares git reading every branch
            return commits
        ours = self._made | self._git.parents(self.heads, self._floors, "--not", *_OTHERS_REFS).keys()
        if self._start in commits - ours:  # the worker has put the last attempt's work on a branch that it named
            ours |= self._git.parents([self._start], self._floors).keys()
        return commits & ours

    def beneath_its_own(self) -> list[str]:
        """The parents for one commit that takes the place of all of its own."""
        below = [*self.heads, *(parent for parents in self.own.values() for parent in parents)]
        return [commit for commit in dict.fromkeys(below) if commit not in self.own]

    def is_unrelated(self) -> bool:
        return not self.head or any(not parents for parents in self.own.values())

    def versions(self) -> list[tuple[str, str]]:
        """The path and the blob of each version of a file that its own commits brought in."""
        if self._versions is None:
            how = ("--stdin", "-r", "-c", "--root", "--raw", "--no-commit-id", "--no-renames", "--no-abbrev", "-z")
            listed = self._git("diff-tree", *how, input="\n".join([*self.own, ""])).split("\0") if self.own else []
            blobs = (about.split()[-2] for about in listed[:-1:2])
            self._versions = [(path, blob) for path, blob in zip(listed[1::2], blobs, strict=True) if blob.strip("0")]
        return self._versions

    def messages(self) -> str:
        return self._git("log", "--no-walk", "--format=%B", *self.own, "--") if self.own else ""

    def left_behind(self, base: str, *, may_drop_the_base: bool) -> list[str]:
        """Commits that it switched away from and never took along, and work that it was given and has dropped."""
        left = {}
        for step, (_, why) in enumerate(self._moves[1:], 1):
            tip = self._moves[step - 1][0]
            if why.startswith(_SWITCH) and (tip in self._made or tip == self._start != base):
                left[tip] = [*self.heads, *(commit for commit, _ in self._moves[step:])]
        given = set(self._floors) - {base} if may_drop_the_base else set(self._floors)
        left |= {floor: self.heads for floor in self._floors if floor in given and floor not in self.heads}
        return [tip for tip, later in left.items() if _is_missing(self._git, tip, later, self.head)]

    def merged_in_name_only(self) -> Iterator[tuple[str, set[str]]]:
        """For each merge that took nothing from what it builds on, that commit and the files whose changes are lost."""
        git = self._git
        for commit, (ours, *others) in ((c, parents) for c, parents in self.own.items() if len(parents) == 2):
            if others[0] in self._floors and not git.paths("diff-tree", "-r", "--name-only", ours, commit):
                tree, conflicts = merges.merge_trees(git, ours, others[0])
                lost = set(git.paths("diff-tree", "-r", "--name-only", tree, commit)) - set(conflicts)
                yield others[0], lost - set(git.paths("diff", "--name-only", "--no-renames", commit))

    def stashes(self, since: int) -> list[str]:
        """Those that name its branch or another that it has been on, or sit on its commits. `since` is in seconds."""
        visited = {self._branch, *(why.rpartition(" to ")[2] for _, why in self._moves if why.startswith(_SWITCH))}
        found = []
        listing = ("log", "--walk-reflogs", "--format=%gd %ct %P%x00%gs", "refs/stash", "--")
        for line in self._git.attempt(*listing)[1].splitlines():
            about, _, subject = line.partition("\0")
            name, at, parent, *_ = about.split()
            branch = subject.partition(":")[0].removeprefix("WIP on ").removeprefix("On ")
            if int(at) >= since and (branch in visited or parent in self._made):
                found.append(name)
        return found


def _only_moves(why: str) -> bool:
    action, _, rest = why.partition(": ")
    return (
        action in ("checkout", "reset")
        or action.endswith(("(start)", "(finish)", "(abort)", "(reset)"))
        or rest.lower() == "fast-forward"
    )


def _is_missing(git: Git, tip: str, later: Sequence[str], head: str | None) -> bool:
    if not git.parents([tip], later):
        return False
    if not head:
        return True
    is_copied = "+" not in git("cherry", head, tip)  # as by a cherry-pick or a rebase
    return not (is_copied or _is_squashed_into(git, tip, head))


def _is_squashed_into(git: Git, tip: str, head: str) -> bool:
    status, tree, _ = git.attempt("merge-tree", "--write-tree", "--no-messages", head, tip)
    return not status and tree == git("rev-parse", f"{head}^{{tree}}")
