"""Removing the worktrees of finished attempts, where that loses nothing."""

import os

from orch_inbox.attempts import children, rescue, work
from orch_inbox.attempts.account import Account
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.tables import messages, spares, tasks, threads
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.git import commits, submodules
from orch_inbox.git.program import printable, readable
from orch_inbox.git.worktree import Worktree, lock_file
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Iterator, TypedDict


class Place(TypedDict):
    task_id: str | None  # a spare worktree has none, and neither has the queue's
    path: str
    branch: str | None


class Removed(Place):
    rescued: str | None  # where its uncommitted files were copied
    dropped: list[str]  # those for which there was no room
    set_aside: list[str]  # where git has work of it that is not on its branch


class Kept(Place):
    reason: str
    files: list[str]


class WouldLose(Exception):
    def __init__(self, reason: str, files: set[str] | None = None) -> None:
        super().__init__(reason)
        self.files = printable(files or (), 20)


def remove_worktrees(ctx: Context, run: Run, *, dry_run: bool = False) -> tuple[list[Removed], list[Kept]]:
    with ctx.read() as tx:
        finished = threads.finished_in_worktrees(tx, run.run_id)
    removed: list[Removed] = []
    kept: list[Kept] = []
    for thread in finished:
        if thread.folder and os.path.isdir(thread.folder):
            place: Place = {"task_id": thread.task_id, "path": thread.folder, "branch": thread.branch}
            try:
                removed += filter(None, [_remove(ctx, thread, place, dry_run=dry_run)])
            except DatabaseError:
                raise
            except WouldLose as loss:
                kept.append({**place, "reason": str(loss), "files": loss.files})
            except (OrchError, OSError) as error:
                kept.append({**place, "reason": readable(str(error)), "files": []})
    return [*removed, *_remove_the_spares(ctx, run, dry_run=dry_run)], kept


def _remove(ctx: Context, thread: Thread, place: Place, *, dry_run: bool) -> Removed | None:
    worktree = work.worktree_of(ctx, thread)
    removed: Removed = {**place, "rescued": None, "dropped": [], "set_aside": []}
    with worktree.lock():
        with ctx.read() as tx:
            if not (thread := threads.latest(tx, thread)).folder or not worktree.exists:  # a loop has taken it
                return None
        if thread.stage != "preparing":  # else no worker was ever given it
            account = Account(ctx, thread, worktree)
            removed["set_aside"] = secure(ctx, account, dry_run=dry_run)
            if not dry_run:
                copied, dropped = rescue.copy_the_smallest(worktree.folder, account.rescued, account.doubtful())
                removed["rescued"], removed["dropped"] = account.rescued if copied else None, printable(dropped, 20)
        if not dry_run:
            _delete(worktree)
            with ctx.write() as tx:
                spares.pass_over(tx, thread)
    return removed


def _remove_the_spares(ctx: Context, run: Run, *, dry_run: bool) -> Iterator[Removed]:
    with ctx.read() as tx:
        listed = spares.of_run(tx, run.run_id)
    for spare in listed:
        worktree = Worktree(spare.checkout or run.workspace, spare.folder, None)
        if spare.thread_id or not worktree.exists:
            continue
        if not dry_run:
            with worktree.lock():
                with ctx.write() as tx:
                    if not spares.remove_if_free(tx, spare.folder):  # a loop has taken it
                        continue
                _delete(worktree)
        yield of_no_task(spare.folder)


def of_no_task(folder: str) -> Removed:
    return {"task_id": None, "path": folder, "branch": None, "rescued": None, "dropped": [], "set_aside": []}


def _delete(worktree: Worktree) -> None:
    worktree.remove()
    os.unlink(lock_file(worktree.folder))


def secure(ctx: Context, account: Account, *, dry_run: bool = False) -> list[str]:
    """Put an ended attempt's work in git, or raise `WouldLose`. Returns where it has work that is not on its branch."""
    thread = account.thread
    with ctx.read() as tx:
        if thread.is_under_a_loop(tx.now):
            raise WouldLose("its command is still running")
        reports = [said.reported() for said in messages.of_thread(tx, thread.thread_id) if said.extras]
        declared = [*tasks.spec(tx, thread.task).get("outputs", ())]
    copied = thread.handed_over().get("copies", {})
    declared += [path for report in reports for path in report.get("artifacts", ()) if path not in copied]
    if not dry_run:
        children.end_descendants(thread)
    account.note_an_interrupted_check()
    set_aside = work.save_account(ctx, account).get("set_aside", []) if thread.branch and not dry_run else []
    _require_nothing_to_lose(account, declared)
    return set_aside


def _require_nothing_to_lose(account: Account, declared: list[str]) -> None:
    worktree = account.worktree
    if account.thread.branch:
        uncommitted = account.findings().withheld
    else:
        uncommitted = account.work
        if not uncommitted and (account.history.own or account.left_behind()):
            raise WouldLose("it holds commits that are on no branch")
    if declared := account.within(declared):
        commits.write_tree(worktree, account.snapshot, account.work - uncommitted)
        uncommitted = uncommitted | set(commits.untracked(worktree, declared))
    if uncommitted:
        raise WouldLose("it holds files that are in no commit", uncommitted)
    paths = account.snapshot.submodules
    if unpublished := {p for p in paths if submodules.has_unpublished_commits(worktree.folder, p, on_any_branch=True)}:
        raise WouldLose("it holds commits of a submodule that are nowhere else", unpublished)
