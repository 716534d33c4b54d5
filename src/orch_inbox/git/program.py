"""The `git` program, run so that it never prompts, signs, calls a hook or finds another repository."""

import os
import time

from orch_inbox.errors import OrchError
from orch_inbox.processes.capture import capture
from orch_inbox.typing_lite import Iterable, Sequence

_SETTINGS = (
    "color.ui=false",
    "commit.gpgSign=false",
    "core.fsmonitor=false",
    "core.fsync=committed",
    "core.hooksPath=/dev/null",
    "core.ignoreStat=false",
    "core.logAllRefUpdates=true",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "gc.auto=0",
    "index.sparse=false",
    "log.showSignature=false",
    "maintenance.auto=false",
    "merge.autoStash=false",
    "merge.verifySignatures=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
)
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]
_USERS_OWN = (
    *("GIT_CONFIG_", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_LFS_"),
    *("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_HTTP_", "GIT_PROXY_", "GIT_ALLOW_PROTOCOL", "GIT_EXEC_PATH"),
)
"""The variables that say who the user is and how to reach a remote. Any other of git's could change what it does."""

REDIRECTS = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE"),
)
"""Set when we are called from a git hook. They would aim a worker's commands at the user's checkout."""


class Git:
    def __init__(self, folder: str, *, is_root: bool = False) -> None:
        self.folder = folder
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_USERS_OWN)}
        self.env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
        if is_root:  # a worktree that lost its .git file must not fall through to the checkout around it
            self.env["GIT_CEILING_DIRECTORIES"] = os.path.dirname(os.path.realpath(folder))
        self.locks: list[int] = []

    def __call__(self, *args: str, input: str = "") -> str:
        status, output, complaint = self.attempt(*args, input=input)
        if status:
            raise OrchError("storage", f"git {args[0]} failed in {self.folder}: {complaint or readable(output)}")
        return output

    def attempt(self, *args: str, input: str = "", seconds: float | None = None) -> tuple[int, str, str]:
        """Run it, and return its status, output and complaint. Past `seconds`, it raises `OverLimit`."""
        status, output, complaint = capture(
            ["git", "-C", self.folder, *_OPTIONS, *args],
            self.env,
            self.locks,
            input=os.fsencode(input),
            deadline=seconds and time.monotonic() + seconds,
        )
        return status, os.fsdecode(output).removesuffix("\n"), complaint.decode(errors="replace").strip()

    def but(self, **variables: str) -> "Git":
        """The same git, with other variables."""
        other = Git.__new__(Git)
        other.folder, other.env, other.locks = self.folder, self.env | variables, self.locks
        return other

    def paths(self, *args: str) -> list[str]:
        return [path for path in self(args[0], "-z", *args[1:]).split("\0") if path]

    def commit_of(self, ref: str) -> str | None:
        status, commit, _ = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return None if status else commit

    def contains(self, commit: str, other: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", other, commit)[0] == 0

    def fork_point(self, commit: str, other: str) -> str:
        """The latest commit that both contain. If they have none, it is the first of them."""
        return self.attempt("merge-base", commit, other)[1] or commit

    def parents(self, tips: Iterable[str], short_of: Iterable[str], *more: str) -> dict[str, list[str]]:
        """The commits that lead to `tips` and to none of `short_of`, each with its parents."""
        wanted = "".join(f"{line}\n" for line in (*tips, *(f"^{commit}" for commit in short_of)))
        lines = self("rev-list", "--parents", "--stdin", *more, input=wanted).splitlines()
        return {commit: parents for commit, *parents in map(str.split, lines)}

    def independent(self, base: str, commits: Sequence[str]) -> list[str]:
        """Of the base and these commits, those that no other contains, in the order given."""
        if set(commits) <= {base}:
            return [base]
        beyond = self.parents(commits, [base])
        contained = {parent for parents in beyond.values() for parent in parents}
        return [c for c in dict.fromkeys((base, *commits)) if c not in contained and (c in beyond or c == base)]

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """The content of each object, such as `COMMIT:PATH`, or None if there is no such file."""
        stream, at = os.fsencode(self("cat-file", "--batch", "-z", input=joined(names)) + "\n") if names else b"", 0
        found: list[bytes | None] = []
        for name in names:
            if stream.startswith(missing := os.fsencode(f"{name} missing\n"), at):
                found.append(None)
                at += len(missing)
                continue
            start = stream.index(b"\n", at) + 1
            _, kind, *size = stream[at:start].split()
            at = start + int(size[0]) + 1 if size else start
            found.append(stream[start : at - 1] if kind == b"blob" else None)
        return found

    def identified(self) -> "Git":
        """A git that commits as the user where it knows who that is, else as orch."""
        known = self.attempt("config", "--get-regexp", r"^(user|author|committer)\.(name|email)$")[1].splitlines()
        keys, unknown = {line.partition(" ")[0] for line in known}, {}
        for role in ("author", "committer"):
            for part, default in (("name", "orch"), ("email", "orch@localhost")):
                variable = f"GIT_{role}_{part}".upper()
                if not (keys & {f"user.{part}", f"{role}.{part}"} or self.env.get(variable)):
                    unknown[variable] = default
        return self.but(**unknown)


def joined(paths: Iterable[str]) -> str:
    """As input for `-z --stdin`."""
    return "".join(f"{path}\0" for path in paths)


def readable(text: str) -> str:
    """File names need not be UTF-8, but replies must be."""
    return os.fsencode(text).decode(errors="replace")


def printable(paths: Iterable[str], limit: int = 50) -> list[str]:
    return [readable(path) for path in sorted(paths)[:limit]]
