"""One attempt's git worktree. Every step can be cut short and run again."""

import os

from orch_inbox.git import branches
from orch_inbox.git.lock import Lock, on_the_worktrees
from orch_inbox.git.program import Git, printable
from orch_inbox.installation import replace_file
from orch_inbox.store import location
from orch_inbox.typing_lite import Sequence

_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}


class Worktree:
    def __init__(self, repository: str, folder: str, branch: str | None) -> None:
        self.folder = folder
        self.branch = branch
        self.git = Git(folder, is_root=True)
        self.repository = Git(location.checkout_root(repository) or repository)
        self.repository.locks = self.git.locks

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.folder)

    @property
    def private(self) -> str:
        """Git's own folder for it."""
        return location.private_folder(self.folder)

    def lock(self) -> Lock:
        return Lock(lock_file(self.folder), self.git)

    def create(self, commit: str) -> None:
        """Make it at a commit, on a new branch if it has one. What an earlier try left is thrown away."""
        ours = self.git.attempt("symbolic-ref", "--short", "HEAD")[1] if self.exists else None
        if self.exists:
            self.remove()
        if self.branch is None:
            self._add("--detach", self.folder, commit)
        elif not self._add("-B" if ours == self.branch else "-b", self.branch, self.folder, commit, may_fail=True):
            self.branch = branches.possible(self.repository, self.branch)
            if ours != self.branch and self.repository.commit_of(f"refs/heads/{self.branch}"):
                self.branch += "-" + self.folder.rpartition("-")[2]  # a deleted run of the same name left work there
            self._add("-B", self.branch, self.folder, commit)
        self._check_out()

    def restore(self) -> None:
        """Make it again from its branch, after its folder was deleted."""
        self._add(self.folder, self.branch or "")
        self._check_out()

    def reattach(self, start: str) -> None:
        """Make git's folder for it again if that has been pruned, and its pointer if that has been deleted."""
        if os.path.lexists(f"{self.folder}/.git") and os.path.isdir(self.private):
            return
        private = f"{location.common_folder(self.repository.folder)}/worktrees/{os.path.basename(self.folder)}"
        if not os.path.exists(f"{private}/HEAD"):
            on_its_branch = self.branch and self.repository.commit_of(f"refs/heads/{self.branch}")
            head = f"ref: refs/heads/{self.branch}" if on_its_branch else start
            for name, content in (("gitdir", f"{self.folder}/.git"), ("commondir", "../.."), ("HEAD", head)):
                replace_file(f"{private}/{name}", os.fsencode(f"{content}\n"))
        replace_file(f"{self.folder}/.git", os.fsencode(f"gitdir: {private}\n"))
        if not os.path.exists(f"{private}/index"):
            self.git("read-tree", "HEAD")

    def _add(self, *how: str, may_fail: bool = False) -> bool:
        add = ("worktree", "add", "--quiet", "--force", "--force", "--no-checkout", *how)
        with on_the_worktrees(self.repository):
            if may_fail:
                return self.repository.attempt(*add)[0] == 0
            self.repository(*add)
        return True

    def _check_out(self) -> None:
        """Apart from adding it, so that several can do so at once, and so that git-crypt can be given its keys."""
        for owner in (location.private_folder(self.repository.folder), location.common_folder(self.folder)):
            if os.path.isdir(keys := f"{owner}/git-crypt"):
                os.symlink(os.path.relpath(keys, self.private), f"{self.private}/git-crypt")
                break
        self.git("reset", "--quiet", "--hard")

    def merge_in(self, commits: Sequence[str]) -> list[str]:
        """Merge each commit. Returns the files that conflict; the last merge that did is left in progress."""
        if not commits:
            return []
        git, clashing = self.git.identified(), []
        for commit in commits:
            if _merge(git, commit):
                git("merge", "--abort")
                clashing.append(commit)
        conflicts: set[str] = set()
        for commit in clashing:
            if self.merging():  # git holds one merge at a time, so the markers are committed
                git("commit", "--quiet", "--all", "--message", "Merge upstream work, with its conflicts")
            conflicts.update(_merge(git, commit))
        return printable(conflicts, len(conflicts))

    def merging(self) -> list[str]:
        """The commits that are being merged in."""
        if not os.path.exists(path := f"{self.private}/MERGE_HEAD"):
            return []
        with open(path, encoding="ascii") as file:
            return file.read().split()

    def operation(self) -> str | None:
        """The git command, other than a merge, that has stopped half way."""
        present = os.listdir(self.private)
        return next((command for name, command in _UNDER_WAY.items() if name in present), None)

    def remove(self) -> None:
        """Delete it as `git worktree remove` would, but without reading every other worktree first."""
        import shutil

        private = self.private if os.path.isfile(f"{self.folder}/.git") else ""
        shutil.rmtree(self.folder, onerror=_make_writable_and_delete)
        if os.path.dirname(private) == os.path.realpath(f"{location.common_folder(self.repository.folder)}/worktrees"):
            with on_the_worktrees(self.repository):
                shutil.rmtree(private, ignore_errors=True)


def lock_file(folder: str) -> str:
    """Its date is also when a command of ours was last seen running in that worktree."""
    return f"{folder}.lock"


def _merge(git: Git, commit: str) -> list[str]:
    merge = (
        "merge",
        "--quiet",
        "--strategy=ort",
        "--ff",
        "--commit",
        "--no-squash",
        "-m",
        "Merge upstream work",
        commit,
    )
    if git.attempt(*merge)[0] == 0:
        return []
    conflicts = git.paths("diff-files", "--name-only", "--diff-filter=U")
    if not conflicts:
        git(*merge)  # it failed for another reason, which this raises
    return conflicts


def _make_writable_and_delete(_: object, path: str, __: object) -> None:
    """Some tools, Go's among them, leave folders that cannot be written to."""
    import shutil

    os.chmod(os.path.dirname(path), 0o700)
    if os.path.isdir(path) and not os.path.islink(path):
        os.chmod(path, 0o700)
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
