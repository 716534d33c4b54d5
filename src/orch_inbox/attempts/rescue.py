"""Copying out of a worktree what may be the worker's and is in no commit, before it is destroyed."""

import os

from orch_inbox.core.records import Thread
from orch_inbox.git import local_files
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Iterable, Iterator

_ROOM = 20 * 1024 * 1024  # for one worktree
_BLOCK = 4096
_CACHES = ("node_modules", ".venv", "coverage", "htmlcov", ".DS_Store")


def folder_for(ctx: Context, thread: Thread) -> str:
    return os.path.join(ctx.files, "rescued", thread.run_id, thread.file_name)


def copy_the_smallest(source: str, target: str, paths: Iterable[str]) -> tuple[list[str], list[str]]:
    """Copy as many of these files as there is room for. Returns them, and the others."""
    sizes = {path: os.lstat(f"{source}/{path}").st_size + _BLOCK for path in paths if _is_a_file(f"{source}/{path}")}
    copied: list[str] = []
    dropped: list[str] = []
    room = _ROOM
    for path in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[path]
        (copied if room >= 0 else dropped).append(path)
    local_files.copy(source, target, copied)
    return copied, dropped


def files_in(root: str, path: str) -> Iterator[str]:
    """The file, or all in the folder if its name ends in a slash. Caches are passed over."""
    if is_a_cache(path):
        return
    if not path.endswith("/"):
        yield path
        return
    with os.scandir(f"{root}/{path}") as entries:
        for entry in entries:
            yield from files_in(root, path + entry.name + "/" * entry.is_dir(follow_symlinks=False))


def is_a_cache(path: str) -> bool:
    name = path.removesuffix("/").rpartition("/")[2]
    return name.endswith((".pyc", "_cache", "cache__", ".egg-info")) or name in _CACHES


def _is_a_file(path: str) -> bool:
    return os.path.islink(path) or os.path.isfile(path)
