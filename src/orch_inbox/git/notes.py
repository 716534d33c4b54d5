"""What we know of a worktree that git does not. It is kept in git's own folder for it, and goes with it."""

import marshal
import os

from orch_inbox.credentials import Trace


class Notes:
    def __init__(self, private: str, floors: list[str], *, afresh: bool = False) -> None:
        self._path = f"{private}/orch-notes"
        self.floors = floors  # the commits that the task builds on
        self.base: str | None = None  # the run's base when the worktree was made
        self.baseline: tuple[list[str], str] | None = None  # some commits, and their merge, which our index holds
        self.by_products: dict[str, list[str]] = {}  # for each path, the fingerprints that are not the worker's
        self.from_checks: set[str] = set()  # the by-products and ignored paths that came while a check ran
        self.ignored: set[str] = set()  # the ignored files and folders that are not the worker's
        self.set_up_at = 0  # when set-up last ended, as a file's ctime
        self.before: tuple[set[str], set[str]] | None = None  # the work and what was ignored, as a command began
        self.undone: set[str] = set()  # the work that a check deleted or reverted
        self.secrets: set[Trace] = set()  # the credentials that its workers had, which a later caller may not have
        self.sealed_at: str | None = None  # where we left the branch when the attempt ended
        self.updating_from: str | None = None  # the commit into which the tip is being merged
        self.set_up_due = False  # that merge has changed what set-up ran on
        self.left_ignored: set[str] | None = None  # what stays in it for its next use, once it is fit for one
        if not afresh and os.path.exists(self._path):
            with open(self._path, "rb") as file:
                vars(self).update(marshal.load(file))  # unlike JSON, it holds any file name

    def save(self) -> None:
        with open(f"{self._path}.new", "wb") as file:
            marshal.dump({name: value for name, value in vars(self).items() if name != "_path"}, file, 4)
        os.replace(f"{self._path}.new", self._path)

    def now(self) -> int:
        """The time by the clock that dates the files, which may not be ours."""
        self.save()
        return os.stat(self._path).st_ctime_ns
