"""Accounting for every difference between a worktree's folder and what its task builds on.

Each is the worker's work or a by-product. Of the work, each file can be committed or has a reason why not. `done`,
saving a failed attempt and `cleanup` all act on this one account. The caller holds the worktree's lock.
"""

import os

from orch_inbox import clients, credentials
from orch_inbox.attempts import rescue
from orch_inbox.attempts.screening import Screening
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.tables import tasks, threads
from orch_inbox.errors import invalid
from orch_inbox.git import index, local_files, merges, submodules
from orch_inbox.git.history import History
from orch_inbox.git.notes import Notes
from orch_inbox.git.snapshot import Snapshot, is_within
from orch_inbox.git.worktree import Worktree, lock_file
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Iterable, Iterator, Sequence


class Findings:
    """The work that must not be committed as it is."""

    def __init__(self) -> None:
        self.marked: set[str] = set()  # files with new conflict markers
        self.credentials: set[str] = set()  # new files that are or hold one
        self.secret_lines: set[str] = set()  # tracked files to which one was added
        self.tainted = False  # a commit of the worker's own holds one
        self.tainted_files: set[str] = set()
        self.withheld: set[str] = set()  # all that a commit of ours leaves out


class Account:
    def __init__(self, ctx: Context, thread: Thread, worktree: Worktree, include: Sequence[str] = ()) -> None:
        worktree.reattach(thread.start_commit or "")
        with ctx.read() as tx:
            self.run = tx.get(Run, thread.run_id)
            self.notes = Notes(worktree.private, [])
            upstream = (thread.built_on or "").split()
            if not (self.notes.floors or upstream):
                upstream = [other.result_commit or "" for other in threads.upstream_results(tx, thread.task)]
            outputs = tasks.spec(tx, thread.task).get("outputs", ())
        self.thread, self.worktree, self.start = thread, worktree, thread.start_commit or ""
        self.base = self.notes.base or worktree.git.fork_point(self.run.tip or self.run.base_commit or "", self.start)
        self.declared_outputs, self.outputs = outputs, self.within(outputs)
        self.rescued = rescue.folder_for(ctx, thread)
        self._copies = f"{worktree.folder}.before-checks"
        if traces := credentials.traces_of(ctx.secrets()) - self.notes.secrets:
            self.notes.secrets |= traces
            self.notes.save()
        self._include = {name for path in self._to_include(include) for name in (path, f"{path}/")}
        if not self.notes.floors:  # an earlier release made the worktree, or it was made again from its branch
            self.notes.floors = worktree.git.independent(self.base, upstream)
        self.history = History(worktree, self.notes.floors, self.start)
        self.floors = self.notes.floors
        if self.history.taken_in:
            self.floors = worktree.git.independent(self.base, [*self.floors, *self.history.taken_in])
        self.baseline = self._baseline()
        self.look_again()

    def look_again(self) -> None:
        self.snapshot = snapshot = Snapshot(self.worktree, self.baseline)
        if self._include:
            wanted = [path for path in self._include if not path.endswith("/")]
            ignored = index.using(self.worktree).paths("ls-files", "--others", "--", *wanted)
            snapshot.added.update(path for path in ignored if not path.endswith("/"))
            if nested := [
                path for path in snapshot.repositories if any(f"{p}/".startswith(f"{path}/") for p in wanted)
            ]:
                raise invalid(f"--include: {nested[0]} is a repository of its own", f"Delete {nested[0]}/.git first.")
        self.by_products = {path for path in snapshot.differing if self._is_a_by_product(path)}
        self.work = snapshot.differing - self.by_products
        self._findings: Findings | None = None

    def before_a_command(self) -> None:
        """Note what is there, so that `after_a_command` can tell what set-up or a check has added to it."""
        self.notes.before = (self.work, self.snapshot.ignored)
        self.notes.save()

    def before_the_checks(self) -> None:
        """A check may run `git clean` or empty a folder, so the work is copied first."""
        self._drop_the_copies()
        rescue.copy_the_smallest(self.worktree.folder, self._copies, self.work - self.snapshot.deleted)
        self.before_a_command()

    def after_a_command(self, *, set_up: bool = False, ended_at: int | None = None) -> None:
        """Whatever differs now, and was no part of the work before, is a by-product for as long as it stays so."""
        if not self.notes.before:
            return
        (work, ignored), self.notes.before = self.notes.before, None
        litter = {path for path in self.work - work - self.notes.undone if not self._is_wanted(path)}
        newly_ignored = self.snapshot.ignored - ignored
        undone = work - self.snapshot.differing - self.snapshot.ignored
        local_files.copy(self._copies, self.rescued, undone)
        self._drop_the_copies()
        self.notes.undone |= undone
        if ended_at is not None:  # the worker has had the folder since
            litter = {path for path in litter - self.snapshot.deleted if self._changed_at(path) < ended_at}
            newly_ignored = {path for path in newly_ignored if self._changed_at(path) < ended_at}
        if not set_up:
            self.notes.from_checks |= litter | newly_ignored
        for path in litter | {path for path in newly_ignored if not path.endswith("/")}:
            self.notes.by_products.setdefault(path, []).append(self.snapshot.fingerprint(path))
        self.notes.ignored |= newly_ignored
        self.work, self.by_products = self.work - litter, self.by_products | litter
        self._findings = None
        if set_up:
            self.notes.set_up_at = self.notes.now()
        self.notes.save()

    def note_an_interrupted_check(self) -> None:
        """If the loop was running the checks, the command had ended, so nothing since can be the worker's."""
        if self.thread.stage == "checking" and self.thread.submitted()["source"] != "worker":
            self.after_a_command()
        else:
            self.after_a_command(ended_at=self._last_command_at())

    def _last_command_at(self) -> int:
        return os.stat(lock_file(self.worktree.folder)).st_mtime_ns

    def _drop_the_copies(self) -> None:
        if os.path.exists(self._copies):
            local_files.remove(self._copies)

    def adopt_what_was_included(self) -> None:
        for path in [path for path in self.notes.by_products if self.is_included(path)]:
            del self.notes.by_products[path]

    def findings(self) -> Findings:
        if self._findings:
            return self._findings
        self._findings = found = Findings()
        screening = self._screening()
        found.withheld = self.outside() | (self.work & self.snapshot.repositories)
        for path in (self.work - self.snapshot.deleted - found.withheld) | set(self.thread.conflict_list()):
            if self.is_included(path):
                continue
            if screening.has_new_markers(path, content := self.snapshot.content(path)):
                found.marked.add(path)
            if screening.has_a_new_credential(path, content):
                (found.secret_lines if screening.is_tracked(path, self.history.head) else found.credentials).add(path)
        found.withheld |= found.credentials | found.secret_lines
        found.tainted_files = {path for path in screening.tainted_versions(self.history) if not self.is_included(path)}
        found.tainted = bool(found.tainted_files) or screening.has_a_tainted_message(self.history)
        return found

    def is_clean(self, tip: str) -> bool:
        """Whether the commits that lead to another tip than HEAD hold no credential."""
        history, screening = History(self.worktree, self.floors, self.start, tip), self._screening()
        return not (screening.tainted_versions(history) or screening.has_a_tainted_message(history))

    def _screening(self) -> Screening:
        screened = [self.start, *filter(None, [self.thread.result_commit])]
        return Screening(self.worktree.git, self.snapshot, self.floors, screened, self.notes.secrets)

    def left_behind(self) -> list[str]:
        return self.history.left_behind(self.base, may_drop_the_base=not self.run.tip)

    def rewritten_floors(self, parents: Sequence[str]) -> list[str]:
        """The upstream results that these commits hold only as copies, as after a rebase."""
        base = () if self.run.tip else (self.base,)  # a tip holds other tasks' work
        upstream = [floor for floor in self.notes.floors if floor not in (*base, *parents)]
        absent = [floor for floor in upstream if self.worktree.git.parents([floor], parents)]
        dropped = self.left_behind() if absent else []
        return [floor for floor in absent if floor not in dropped]

    def discarded(self) -> set[str]:
        """The files in which a reset has thrown away the work of an earlier attempt."""
        git = self.worktree.git
        if self.start in (self.baseline, *self.history.heads) or not git.parents([self.start], self.history.heads):
            return set()
        given = git.attempt("diff", "--name-only", "--no-renames", "-z", f"{self.baseline}...{self.start}")[1]
        return set(filter(None, given.split("\0"))) - self.snapshot.differing

    def untouched_conflicts(self) -> set[str]:
        """The files of the merge under way that are still as git wrote them."""
        began = os.stat(f"{self.worktree.private}/MERGE_HEAD").st_ctime_ns
        present = (path for path in self.snapshot.unmerged if os.path.lexists(f"{self.worktree.folder}/{path}"))
        return {path for path in present if self._changed_at(path) <= began and not self.is_included(path)}

    def stashes(self) -> list[str]:
        return self.history.stashes(since=int(os.stat(f"{self.worktree.private}/commondir").st_mtime))

    def within(self, paths: Iterable[str]) -> list[str]:
        """Those that lie in the worktree, from its root. They are given from the worker's folder."""
        root = os.path.realpath(self.worktree.folder)
        given = (os.path.split(os.path.normpath(os.path.join(root + self.run.subfolder, path))) for path in paths)
        resolved = (os.path.join(os.path.realpath(folder), name) for folder, name in given)
        return [path.removeprefix(f"{root}/") for path in resolved if path.startswith(f"{root}/")]

    def _to_include(self, paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            readings = self.within([path, os.path.join(self.worktree.folder, path)])  # replies name files from the root
            if not (inside := [name for name in readings if os.path.lexists(f"{self.worktree.folder}/{name}")]):
                raise invalid(f"--include: there is no file {path} below {self.thread.place(self.run)}")
            yield inside[0]

    def outside(self) -> set[str]:
        """The work in submodules, of which a commit could hold at most a pointer that nobody else can follow."""
        moved = self.work & self.snapshot.submodules.keys()
        unpublished = {path for path in moved if submodules.has_unpublished_commits(self.worktree.folder, path)}
        return self.work & self.snapshot.in_submodules | unpublished

    def ignored_work(self) -> set[str]:
        """What git ignores, and neither set-up nor a check made."""
        ignored = self.snapshot.ignored - self.notes.ignored - self.snapshot.added
        root = self.worktree.folder
        return {path for path in ignored if not self.is_included(path) and any(rescue.files_in(root, path))}

    def doubtful(self) -> set[str]:
        """The files that are in no commit and may yet be the worker's: ignored ones, and what came with a check."""
        found = self.by_products & self.notes.from_checks
        for path in self.snapshot.ignored:
            made_at = self._last_command_at() if path in self.notes.from_checks else self.notes.set_up_at
            files = rescue.files_in(self.worktree.folder, path)
            found.update(file for file in files if path not in self.notes.ignored or self._changed_at(file) > made_at)
        return found - (self.work & self.snapshot.added)

    def has_committed_by_products(self) -> bool:
        return any(
            path not in self.work and (path in self.notes.by_products or path in self.by_products)
            for path, _ in self.history.versions()
        )

    def is_included(self, path: str) -> bool:
        return bool(self._include) and is_within(path, self._include)

    def _is_wanted(self, path: str) -> bool:
        return path in self.outputs or self.is_included(path)

    def _is_a_by_product(self, path: str) -> bool:
        if self._is_wanted(path):
            return False
        if (known := self.notes.by_products.get(path)) and self.snapshot.fingerprint(path) in known:
            return True
        if path not in self.snapshot.added:
            return False
        if clients.is_a_placeholder(self.worktree.folder, path, self.run.subfolder):
            return True
        # Set-up made it where git did not look, and the worker has since stopped ignoring it.
        return is_within(path, self.notes.ignored) and self._changed_at(path) <= self.notes.set_up_at

    def _changed_at(self, path: str) -> int:
        return os.lstat(f"{self.worktree.folder}/{path}").st_ctime_ns

    def _baseline(self) -> str:
        """The merge of all that the work builds on, which our own index is made to hold."""
        git, known = self.worktree.git, self.notes.baseline
        if known and known[0] == self.floors and (known[1] in (*self.floors, self.start) or git.commit_of(known[1])):
            return known[1]
        self.notes.baseline = None
        self.notes.save()
        index.hold(self.worktree, baseline := merges.combine(git, self.floors))
        self.notes.baseline = (self.floors, baseline)
        self.notes.save()
        return baseline
