"""One attempt's git worktree. Every step can be cut short and run again."""

import os

from orch_inbox.git.program import Git, Lock, printable
from orch_inbox.typing_lite import Sequence


class Worktree:
    def __init__(self, repository: str, folder: str, branch: str | None) -> None:
        self.folder = folder
        self.branch = branch
        self.git = Git(folder, is_root=True)
        self.repository = Git(repository)
        self.repository.locks = self.git.locks

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.folder)

    def lock(self) -> Lock:
        return Lock(f"{self.folder}.lock", self.git)

    def create(self, commit: str) -> None:
        """Only for a folder that no worker has been given yet: what an earlier try left is thrown away."""
        half_made = self.exists
        ours = half_made and self.git.attempt("symbolic-ref", "--short", "HEAD")[1] == self.branch
        if half_made:
            self.remove()
        add = ("worktree", "add", "--quiet", "--force", "--force")
        with self._registry():
            if self.branch is None:
                self.repository(*add, "--detach", self.folder, commit)
            elif self.repository.attempt(*add, "-B" if ours else "-b", self.branch, self.folder, commit)[0]:
                # The name is taken, say by a deleted run of the same name. That work must stay.
                self.branch += "-" + self.folder.rpartition("-")[2]
                self.repository(*add, "-B", self.branch, self.folder, commit)

    def merge_in(self, commits: Sequence[str]) -> list[str]:
        """Merge each commit. Returns the files that conflict; the last merge that did is left in progress."""
        if not commits:
            return []
        self.git.identify()
        clashing = []
        for commit in commits:
            if self._merge(commit):
                self.git("merge", "--abort")
                clashing.append(commit)
        conflicts: list[str] = []
        for commit in clashing:
            if self.git.commit_of("MERGE_HEAD"):  # git holds one merge at a time, so the markers are committed
                self.git("commit", "--quiet", "--all", "--message", "Merge upstream work, with its conflicts")
            conflicts += self._merge(commit)
        return printable(sorted(set(conflicts)))

    def with_markers(self, files: Sequence[str]) -> list[str]:
        """Among `files`, and anywhere if a marker names a commit as ours do, since a file may have been moved."""
        searches = (("^(<{7,}|>{7,}) ", "--", *files), ("^>{7,} [0-9a-f]{40}",))
        found = [self.git.attempt("grep", "--untracked", "-zlE", *search)[1].split("\0")[:-1] for search in searches]
        return printable(sorted({*found[0], *found[1]}))

    def unchanged(self, files: Sequence[str], since: str) -> list[str]:
        changed = self.git.paths("diff", "--name-only", since, "HEAD", "--", *files)
        return [name for name in files if name not in changed]

    def remove(self) -> None:
        import shutil

        with self._registry():
            if self.repository.attempt("worktree", "remove", "--force", "--force", self.folder)[0] and self.exists:
                shutil.rmtree(self.folder)

    def _merge(self, commit: str) -> list[str]:
        merge = ("merge", "--quiet", "--ff", "--commit", "--no-squash", "--message", "Merge upstream work", commit)
        if self.git.attempt(*merge)[0] == 0:
            return []
        conflicts = self.git.paths("diff", "--name-only", "--diff-filter=U")
        if not conflicts:
            self.git(*merge)  # it failed for another reason, which this raises
        return conflicts

    def _registry(self) -> Lock:
        """git trips over a worktree that another git has half added or removed."""
        return Lock(os.path.join(os.path.dirname(os.path.dirname(self.folder)), ".lock"), self.git)
