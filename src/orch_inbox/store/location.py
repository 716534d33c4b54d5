"""Where the database is, and the folder of working files that goes with it."""

import os

from orch_inbox.typing_lite import Iterator, Mapping

FOLDER = ".orch"
FILE = "coord.db"
_SHELTERED = ".sheltered"


def default_database(cwd: str) -> str:
    return os.path.join(project_root(cwd), FOLDER, FILE)


def default_workspace(cwd: str, database: str) -> str:
    """The caller's own checkout. Outside git, a `.orch/` further up counts only if it holds this database."""
    return checkout_root(cwd) or (project_root(cwd) if database == default_database(cwd) else cwd)


def settings_root(cwd: str) -> str:
    """Where an agent client that is started here looks for the project's settings."""
    return checkout_root(cwd) or cwd


def project_root(cwd: str) -> str:
    """The repository's main work tree; outside git, the nearest folder with `.orch/`, else `cwd`."""
    above, in_a_worktree, _ = cwd.partition(f"/{FOLDER}/worktrees/")
    if in_a_worktree and os.path.exists(f"{above}/{FOLDER}/{FILE}"):  # its pointer is stale if the project has moved
        return above
    if checkout := checkout_root(cwd):
        return _main_work_tree(checkout)
    return next((folder for folder in _upward(cwd) if os.path.isdir(os.path.join(folder, FOLDER))), cwd)


def checkout_root(cwd: str) -> str | None:
    """The nearest work tree. An empty `.git` folder, such as Codex's sandbox leaves in /tmp, is no repository."""
    for folder in _upward(cwd):
        is_checkout = os.path.isfile(f"{folder}/.git/HEAD") or os.path.isfile(f"{folder}/.git")
        if is_checkout and not os.path.exists(f"{folder}/{_SHELTERED}"):
            return folder
    return None


def project_of(database: str) -> str:
    """The folder that a database's file moves with."""
    folder = os.path.dirname(database)
    return checkout_root(folder) or (os.path.dirname(folder) if os.path.basename(folder) == FOLDER else folder)


def files_folder(database: str) -> str:
    """Holds the worktrees and logs of this database's attempts."""
    folder, file = os.path.split(database)
    return folder if (os.path.basename(folder), file) == (FOLDER, FILE) else f"{database}-files"


def make_hidden_folder(folder: str, mode: int = 0o777) -> None:
    """Create a folder that git does not see."""
    os.makedirs(folder, mode, exist_ok=True)
    ignore = os.path.join(folder, ".gitignore")
    if not os.path.exists(ignore) or not os.path.getsize(ignore):
        with open(ignore, "w", encoding="utf-8") as file:
            file.write("*\n")


def folder_outside_the_checkout(files: str, env: Mapping[str, str]) -> str:
    """Where a loop keeps its worktrees, out of sight of the user's test runner and file watchers."""
    import zlib

    if not (checkout := checkout_root(os.path.dirname(files))):
        return files
    home = next(filter(os.path.isabs, (env.get("XDG_STATE_HOME", ""), f"{env.get('HOME', '.')}/.local/state")), None)
    folder = f"{home}/orch-inbox/{os.path.basename(checkout)}-{zlib.crc32(os.fsencode(files)):08x}"
    try:
        if home:
            os.makedirs(folder, 0o700, exist_ok=True)
    except OSError:
        pass  # the loop is itself in a sandbox
    return folder if home and os.access(folder, os.W_OK) else files


def private_mode(path: str) -> int:
    """The rights for a new folder or file beside a database: its owner's, and its group's in a folder they share."""
    if os.path.basename(folder := os.path.dirname(path)) == FOLDER:
        return 0o777  # that folder's own rights decide
    shared = os.path.isdir(folder) and os.stat(folder).st_mode & 0o1020 == 0o020
    return 0o770 if shared and os.path.basename(path) != FOLDER else 0o700


def make_files_folder(folder: str) -> None:
    make_hidden_folder(folder, private_mode(folder))
    shelter(folder)


def shelter(folder: str) -> None:
    """Keep `git clean -xfd` and `git stash --all` away from a folder of ours inside a checkout.

    They spare only a folder that is itself a repository, so it is made to look like one. Its own .gitignore cannot
    hide a repository, so the checkout's info/exclude has to. Both live in the checkout's .git, and go with it.
    """
    if not (checkout := checkout_root(os.path.dirname(folder))):
        return
    try:
        _exclude(checkout, folder.removeprefix(checkout))
        empty = f"{common_folder(checkout)}/orch-shelter"
        if not (os.path.exists(f"{empty}/HEAD") and os.path.exists(f"{folder}/.git")):
            from orch_inbox.installation import replace_file

            for part in ("objects", "refs"):
                os.makedirs(f"{empty}/{part}", exist_ok=True)
            replace_file(f"{folder}/{_SHELTERED}", b"The .git file beside this one keeps `git clean` out.\n")
            replace_file(f"{folder}/.git", os.fsencode(f"gitdir: {os.path.relpath(empty, folder)}\n"))
            replace_file(f"{empty}/HEAD", b"ref: refs/heads/none\n")
    except OSError:
        pass  # a sandbox keeps .git read-only, and the next call from outside one does it


def is_exposed(database: str) -> bool:
    """Whether `git clean` would take this file."""
    folder = os.path.dirname(os.path.realpath(database))
    return bool(checkout_root(folder)) and not os.path.exists(f"{folder}/{_SHELTERED}") and "/.git/" not in f"{folder}/"


def _exclude(checkout: str, path: str) -> None:
    exclude = f"{common_folder(checkout)}/info/exclude"
    line = os.fsencode("".join(f"\\{char}" if char in "\\*?[" else char for char in path) + "/")
    if os.path.exists(exclude):
        with open(exclude, "rb") as present:
            if line in present.read().splitlines():
                return
    os.makedirs(os.path.dirname(exclude), exist_ok=True)
    with open(exclude, "ab") as file:
        file.write(b"\n" + line + b"\n")


def _upward(folder: str) -> Iterator[str]:
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def _main_work_tree(checkout: str) -> str:
    try:
        common = _follow(private_folder(checkout), "commondir")
    except OSError:  # it is no linked worktree
        return checkout
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def private_folder(checkout: str) -> str:
    """Git's own folder for a work tree, by its pointer file (gitrepository-layout). Running git costs too much."""
    return f"{checkout}/.git" if os.path.isdir(f"{checkout}/.git") else _follow(checkout, ".git", "gitdir: ")


def common_folder(checkout: str) -> str:
    private = private_folder(checkout)
    return _follow(private, "commondir") if os.path.exists(f"{private}/commondir") else private


def _follow(folder: str, pointer: str, prefix: str = "") -> str:
    with open(os.path.join(folder, pointer), "rb") as file:
        target = os.fsdecode(file.read()).rstrip("\r\n").removeprefix(prefix)
    return os.path.realpath(os.path.join(folder, target))
