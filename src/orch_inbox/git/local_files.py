"""Copying files that git does not carry from one work tree to another."""

import os

from orch_inbox.git.program import Git
from orch_inbox.git.snapshot import is_within
from orch_inbox.typing_lite import Iterable

LIST = ".worktreeinclude"


def named_and_ignored(checkout: Git) -> list[str]:
    """The files that both `.worktreeinclude` names and git ignores."""
    if not os.path.isfile(f"{checkout.folder}/{LIST}"):
        return []
    named = checkout.paths("ls-files", "--others", "--ignored", f"--exclude-from={LIST}")
    ignored = set(checkout.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory"))
    return [path for path in named if not path.endswith("/") and is_within(path, ignored)]


def include(checkout: Git, folder: str, paths: Iterable[str]) -> None:
    """Give a worktree those of the user's files that it has no version of."""
    copy(checkout.folder, folder, [path for path in paths if not os.path.lexists(f"{folder}/{path}")])


def copy(source: str, target: str, paths: Iterable[str]) -> None:
    """Copy each, whether it is a file, a link or a folder, over what is there."""
    for path in paths:
        import shutil

        old, new = f"{source}/{path.removesuffix('/')}", f"{target}/{path.removesuffix('/')}"
        if not os.path.lexists(old):
            continue
        os.makedirs(os.path.dirname(new), exist_ok=True)
        if os.path.islink(new) or os.path.isfile(new):
            os.unlink(new)
        if os.path.isdir(old) and not os.path.islink(old):
            shutil.copytree(old, new, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy2(old, new, follow_symlinks=False)


def remove(folder: str) -> None:
    import shutil

    shutil.rmtree(folder)
