"""Following a project that was renamed or copied with its database in it.

The database and git both hold full paths. Left as they are, a renamed project would find none of its files, and a copy
would work on the original's.
"""

import os

from orch_inbox.core.records import Thread
from orch_inbox.core.tables import home, runs
from orch_inbox.core.tables.home import Home
from orch_inbox.core.transaction import Transaction
from orch_inbox.store import location
from orch_inbox.store.base import Store


def follow(store: Store, file: str) -> None:
    """Note that the database is now this file, and take its paths along if its project has come with it."""
    tx = Transaction(store, store.begin(write=True), "system", "relocation")
    try:
        was = home.last_seen(store)  # read again: another process may have done it
        project = was and was.file != file and _project_that_came_along(was, file)
        if was and project:
            _Move(was, project, file).apply(tx)
        home.replace(tx, Home(file=file, project=project or location.project_of(file)))
        store.commit()
    finally:
        store.rollback()


def _project_that_came_along(was: Home, file: str) -> str | None:
    within = was.file.removeprefix(was.project)
    if not file.endswith(within):
        return None
    project = file.removesuffix(within)
    if os.path.exists(f"{was.project}/.git"):
        return project if os.path.exists(f"{project}/.git") else None
    only_the_database_moved = os.path.isdir(was.project) and not os.path.exists(was.file)
    return None if only_the_database_moved else project


class _Move:
    def __init__(self, was: Home, project: str, file: str) -> None:
        self._old = was.project
        self._new = project
        self._files = location.files_folder(file)
        self._is_copy = os.path.exists(was.file) and not os.path.samefile(was.file, file)

    def apply(self, tx: Transaction) -> None:
        for run in runs.newest_first(tx):
            home.move_workspace(tx, run, self._checkout(run.workspace, run.subfolder))
        for thread in home.threads_with_paths(tx):
            thread.checkout = thread.checkout and self._checkout(thread.checkout)
            thread.log = thread.log and self._moved(thread.log)
            thread.folder = thread.folder and self._worktree(thread, thread.folder)
            tx.save(thread)

    def _moved(self, path: str) -> str:
        for name in (path, os.path.realpath(path)):  # either the old name or the one that was stored may be a link
            if f"{name}/".startswith(f"{self._old}/"):
                return self._new + name.removeprefix(self._old)
        return path

    def _checkout(self, path: str, subfolder: str = "") -> str:
        """A linked work tree elsewhere still belongs to the original's repository, so a copy uses its own."""
        if self._is_copy and self._moved(path) == path and location.project_root(path) == self._old:
            return self._new + subfolder
        moved = self._moved(path)
        if not self._is_copy and (root := location.checkout_root(moved)) and os.path.isfile(f"{root}/.git"):
            self._link(root)
        return moved

    def _worktree(self, thread: Thread, path: str) -> str:
        folder = self._moved(path)
        if not os.path.isfile(f"{folder}/.git"):
            return folder
        private = location.private_folder(folder)
        still_shared = folder == path or not f"{self._moved(private)}/".startswith(f"{self._new}/")
        if self._is_copy and still_shared:  # it stays the original's, and here counts as gone
            return f"{self._files}/worktrees/{thread.run_id}/{thread.file_name}-not-copied"
        self._link(folder)
        return folder

    def _link(self, folder: str) -> None:
        """Point a work tree and git's folder for it at each other. `git worktree repair` would edit the original."""
        private = self._moved(location.private_folder(folder))
        if os.path.isfile(f"{private}/gitdir"):
            for path, target in ((f"{folder}/.git", f"gitdir: {private}"), (f"{private}/gitdir", f"{folder}/.git")):
                with open(f"{path}.new", "wb") as file:
                    file.write(os.fsencode(f"{target}\n"))
                os.replace(f"{path}.new", path)
