"""How a worktree's folder differs from its baseline, whatever the worker has told git."""

import os
import stat

from orch_inbox.git import index, submodules
from orch_inbox.git.program import joined
from orch_inbox.git.worktree import Worktree

READ_AT_MOST = 32 * 1024 * 1024


class Snapshot:
    def __init__(self, worktree: Worktree, baseline: str) -> None:
        self.folder = worktree.folder
        self.added: set[str] = set()
        self.edited: set[str] = set()
        self.deleted: set[str] = set()
        self.ignored: set[str] = set()  # a folder stands for all that is in it
        self.repositories: set[str] = set()  # new ones inside it, of which git would keep only a pointer
        self.unmerged: set[str] = set()
        self.absent: dict[str, str] = {}  # the index's entries for what a sparse checkout leaves out of the folder
        self._read_folder(worktree)
        staged = self._read_the_workers_index(worktree, baseline)
        if os.path.exists(f"{worktree.private}/info/sparse-checkout"):
            self._allow_for_a_sparse_checkout(worktree, staged)
        self.submodules = submodules.listed(worktree.git)
        self.added |= self.repositories & self.submodules.keys()
        self.repositories -= self.submodules.keys()
        self.in_submodules = set(submodules.uncommitted(worktree.git, self.submodules))

    @property
    def differing(self) -> set[str]:
        return self.added | self.edited | self.deleted | self.repositories | self.in_submodules

    def content(self, path: str) -> bytes:
        """What a file holds, up to a limit, or where a link points. Anything else holds nothing."""
        mode = 0 if path in self.deleted else self._mode(path)
        if not stat.S_ISREG(mode):
            return os.fsencode(os.readlink(f"{self.folder}/{path}")) if stat.S_ISLNK(mode) else b""
        with open(f"{self.folder}/{path}", "rb") as file:
            return file.read(READ_AT_MOST)

    def fingerprint(self, path: str) -> str:
        import zlib

        if path in self.deleted or not (mode := self._mode(path)):
            return "deleted"
        if stat.S_ISLNK(mode):
            return f"link to {os.readlink(f'{self.folder}/{path}')}"
        if path in self.submodules:
            return f"at {submodules.head_of(self.folder, path)}"
        size = os.lstat(f"{self.folder}/{path}").st_size if stat.S_ISREG(mode) else 0
        return f"{stat.S_IFMT(mode)} {mode & stat.S_IXUSR} {size} {zlib.crc32(self.content(path))}"

    def _mode(self, path: str) -> int:
        try:
            return os.lstat(f"{self.folder}/{path}").st_mode
        except (FileNotFoundError, NotADirectoryError):
            return 0

    def _read_folder(self, worktree: Worktree) -> None:
        how = (
            "--porcelain",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            "--ignore-submodules=dirty",
        )
        for line in index.using(worktree).paths("status", *how):
            in_the_folder, path = line[1], line[3:]
            if in_the_folder == "?":
                (self.repositories if path.endswith("/") else self.added).add(path.removesuffix("/"))
            elif in_the_folder != " ":
                {"!": self.ignored, "D": self.deleted}.get(in_the_folder, self.edited).add(path)

    def _read_the_workers_index(self, worktree: Worktree, baseline: str) -> set[str]:
        """Only it can say that an ignored file is to be tracked, or is to be tracked no longer."""
        listed = worktree.git.paths("diff-index", "--cached", "--name-status", "--ignore-submodules=none", baseline)
        staged, untracked = dict(zip(listed[1::2], listed[::2], strict=True)), []
        for path, change in staged.items():
            is_a_file = (mode := self._mode(path)) and not stat.S_ISDIR(mode)
            if change == "U":
                self.unmerged.add(path)
            elif change == "A" and is_a_file and self._is_ignored(path):
                self.added.add(path)
                self.ignored.discard(path)
            elif change == "D" and is_a_file and path not in self.deleted:
                untracked.append(path)
        if untracked:
            check = ("check-ignore", "--no-index", "--stdin", "-z")
            listing = worktree.git.but(GIT_LITERAL_PATHSPECS="0").attempt(
                *check, input=joined(f"./{p}" for p in untracked)
            )
            now_ignored = {path[2:] for path in listing[1].split("\0") if path}
            self.deleted |= now_ignored
            self.ignored |= now_ignored
            self.edited -= now_ignored
        return set(staged)

    def _is_ignored(self, path: str) -> bool:
        return is_within(path, self.ignored)

    def _allow_for_a_sparse_checkout(self, worktree: Worktree, staged: set[str]) -> None:
        self.deleted |= set(worktree.git.paths("ls-files", "--deleted")) - staged
        self.deleted |= {path for path in staged - self.added if not self._mode(path)}
        for line in worktree.git.paths("ls-files", "-t", "--stage"):
            entry, _, path = line[2:].partition("\t")
            if line[0] == "S" and path in self.deleted:
                self.deleted.remove(path)
                self.absent[path] = entry


def is_within(path: str, roots: set[str]) -> bool:
    """Whether it is one of these files, or lies in one of these folders, whose names end in a slash."""
    return path in roots or any(path[: at + 1] in roots for at, char in enumerate(path) if char == "/")
