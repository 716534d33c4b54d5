"""Where the database is, and the folder of working files that goes with it."""

import os

from orch_inbox.typing_lite import Iterator

FOLDER = ".orch"
FILE = "coord.db"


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
    if checkout := checkout_root(cwd):
        return _main_work_tree(checkout)
    return next((folder for folder in _upward(cwd) if os.path.isdir(os.path.join(folder, FOLDER))), cwd)


def checkout_root(cwd: str) -> str | None:
    """An empty `.git` folder, such as Codex's sandbox leaves in /tmp, is no repository."""
    for folder in _upward(cwd):
        if os.path.isfile(f"{folder}/.git/HEAD") or os.path.isfile(f"{folder}/.git"):
            return folder
    return None


def files_folder(database: str) -> str:
    """Holds the worktrees and logs of this database's attempts."""
    folder, file = os.path.split(database)
    return folder if (os.path.basename(folder), file) == (FOLDER, FILE) else f"{database}-files"


def make_hidden_folder(folder: str) -> None:
    """Create a folder that git does not see."""
    os.makedirs(folder, exist_ok=True)
    ignore = os.path.join(folder, ".gitignore")
    if not os.path.exists(ignore) or not os.path.getsize(ignore):
        with open(ignore, "w", encoding="utf-8") as file:
            file.write("*\n")


def _upward(folder: str) -> Iterator[str]:
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def _main_work_tree(checkout: str) -> str:
    """Follows a linked worktree's two pointer files (gitrepository-layout), since running git costs too much."""
    try:
        private = _follow(checkout, ".git", "gitdir: ")
        common = _follow(private, "commondir")
    except OSError:
        return checkout
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def _follow(folder: str, pointer: str, prefix: str = "") -> str:
    with open(os.path.join(folder, pointer), "rb") as file:
        target = os.fsdecode(file.read()).rstrip("\r\n").removeprefix(prefix)
    return os.path.realpath(os.path.join(folder, target))
