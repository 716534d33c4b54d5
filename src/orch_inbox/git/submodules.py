"""A worktree's submodules: filling them, and finding work in them, which no commit of ours can carry."""

import os

from orch_inbox.errors import OrchError
from orch_inbox.git.program import Git
from orch_inbox.typing_lite import Iterator, Mapping


def listed(git: Git) -> dict[str, str]:
    """Each one's name, by its path."""
    if not os.path.isfile(f"{git.folder}/.gitmodules"):
        return {}
    lines = git.attempt("config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")[1]
    pairs = [line.partition("\n") for line in lines.split("\0") if line]
    return {os.path.normpath(path): key.removeprefix("submodule.").removesuffix(".path") for key, _, path in pairs}


def fill(git: Git, checkout: str) -> None:
    """Check them all out. One that the user's checkout has is cloned from there, which needs no network."""
    from orch_inbox.git import remote

    for path, name in listed(git).items():
        if not os.path.isdir(f"{git.folder}/{path}"):  # a sparse checkout leaves it out, or the entry is stale
            continue
        # Settings for this call only: `--init` would write them into the user's configuration.
        update = ("-c", f"submodule.{name}.active=true", "submodule", "--quiet", "update", "--", path)
        inner, theirs = _inside(git.folder, path), _inside(checkout, path)
        copied = False
        if theirs:
            local = ("-c", "protocol.file.allow=always", "-c", f"submodule.{name}.url={theirs.folder}")
            copied = git.attempt(*local, *update)[0] == 0
            if (inner := _inside(git.folder, path)) and (url := theirs.attempt("remote", "get-url", "origin")[1]):
                inner("remote", "set-url", "origin", url)
        try:
            if not copied:
                remote.call(git, *update)
        except OrchError:
            if theirs:  # else the user does without it too
                raise
        if inner := _inside(git.folder, path):
            fill(inner, f"{checkout}/{path}")


def head_of(folder: str, path: str) -> str | None:
    return inner.commit_of("HEAD") if (inner := _inside(folder, path)) else None


def uncommitted(git: Git, paths: Mapping[str, str]) -> Iterator[str]:
    for path in paths:
        if inner := _inside(git.folder, path):
            how = ("--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
            changed = [line[3:] for line in inner.but(GIT_OPTIONAL_LOCKS="0").paths("status", *how)]
            yield from (f"{path}/{name}" for name in (*changed, *uncommitted(inner, listed(inner))))
        elif _is_a_pointer(git, path):  # git does not look into one that is not checked out
            for folder, _, names in os.walk(f"{git.folder}/{path}"):
                yield from (os.path.relpath(f"{folder}/{name}", git.folder) for name in names)


def has_unpublished_commits(folder: str, path: str, *, on_any_branch: bool = False) -> bool:
    tips = ("--all",) if on_any_branch else ("HEAD",)
    inner = _inside(folder, path)
    if not inner:
        return False
    # What it was cloned and first checked out at came from elsewhere, even if no branch there has it.
    first = inner.attempt("log", "--walk-reflogs", "--format=%H %gs", "HEAD")[1].splitlines()[::-1]
    given = next(([line.split()[0]] for line in first if " checkout: " in line), [])
    given += [line.split()[0] for line in first if " clone: " in line]
    return bool(inner("rev-list", "-1", *tips, "--not", "--remotes", "--tags", *given))


def _inside(folder: str, path: str) -> Git | None:
    return Git(f"{folder}/{path}", is_root=True) if os.path.exists(f"{folder}/{path}/.git") else None


def _is_a_pointer(git: Git, path: str) -> bool:
    return os.path.isdir(f"{git.folder}/{path}") and git("ls-files", "--stage", "--", path).startswith("160000")
