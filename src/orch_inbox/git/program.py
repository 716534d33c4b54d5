"""The `git` program, run so that it never prompts, signs, calls a hook or finds another repository."""

import fcntl
import os

from orch_inbox.errors import OrchError
from orch_inbox.processes.capture import capture
from orch_inbox.typing_lite import Sequence

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.fsync=committed",
    "commit.gpgSign=false",
    "merge.verifySignatures=false",
    "rerere.enabled=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
"""Set when we are called from a git hook. They would aim every command at the user's checkout."""


class Git:
    def __init__(self, folder: str, *, is_root: bool = False) -> None:
        self.folder = folder
        self.env = {name: value for name, value in os.environ.items() if name not in REDIRECTS}
        self.env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
        if is_root:  # a worktree that lost its .git file must not fall through to the checkout around it
            self.env["GIT_CEILING_DIRECTORIES"] = os.path.dirname(os.path.realpath(folder))
        self.locks: list[int] = []

    def __call__(self, *args: str) -> str:
        status, output, complaint = self.attempt(*args)
        if status:
            raise OrchError("storage", f"git {args[0]} failed in {self.folder}: {complaint or output}")
        return output

    def attempt(self, *args: str) -> tuple[int, str, str]:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        status, output, complaint = capture(["git", "-C", self.folder, *settings, *args], self.env, self.locks)
        return status, os.fsdecode(output).removesuffix("\n"), complaint.decode(errors="replace").strip()

    def paths(self, *args: str) -> list[str]:
        return [path for path in self(args[0], "-z", *args[1:]).split("\0") if path]

    def commit_of(self, ref: str) -> str | None:
        status, commit, _ = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return None if status else commit

    def contains(self, commit: str, other: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", other, commit)[0] == 0

    def independent(self, commits: Sequence[str]) -> list[str]:
        """Less those that another already contains, in the order given."""
        unique = list(dict.fromkeys(commits))
        tips = set(self("merge-base", "--independent", *unique).split() if len(unique) > 1 else unique)
        return [commit for commit in unique if commit in tips]

    def identify(self) -> None:
        """Commit as the user where git knows who that is, else as orch."""
        for role in ("AUTHOR", "COMMITTER"):
            if self.attempt("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT")[0]:
                self.env |= {f"GIT_{role}_NAME": "orch", f"GIT_{role}_EMAIL": "orch@localhost"}


class Lock:
    """Held until this process and the git commands that it started have all ended, however they end."""

    def __init__(self, path: str, git: Git) -> None:
        self._path = path
        self._git = git

    def __enter__(self) -> None:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        self._fd = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        fcntl.flock(self._fd, fcntl.LOCK_EX)
        self._git.locks.append(self._fd)

    def __exit__(self, *error: object) -> None:
        self._git.locks.remove(self._fd)
        fcntl.flock(self._fd, fcntl.LOCK_UN)  # a daemon that git started may have kept the descriptor
        os.close(self._fd)


def printable(paths: Sequence[str]) -> list[str]:
    """File names need not be UTF-8, but replies must be."""
    return [os.fsencode(path).decode(errors="replace") for path in paths]
