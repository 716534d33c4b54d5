"""Removing the worktrees of finished attempts, where that loses nothing."""

import os

from orch_inbox.attempts import rescue, work
from orch_inbox.attempts.account import Account
from orch_inbox.core.records import Thread
from orch_inbox.core.tables import messages, tasks, threads
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.git import commits, submodules
from orch_inbox.git.program import printable, readable
from orch_inbox.git.worktree import lock_file
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import TypedDict


class Place(TypedDict):
    task_id: str
    path: str
    branch: str | None


class Removed(Place):
    rescued: str | None  # where its uncommitted files were copied
    dropped: list[str]  # those for which there was no room
    set_aside: list[str]  # where git has work of it that is not on its branch


class Kept(Place):
    reason: str
    files: list[str]


class _WouldLose(Exception):
    def __init__(self, reason: str, files: set[str] | None = None) -> None:
        super().__init__(reason)
        self.files = printable(files or (), 20)


def remove_worktrees(ctx: Context, run_id: str) -> tuple[list[Removed], list[Kept]]:
    with ctx.read() as tx:
        finished = threads.finished_in_worktrees(tx, run_id)
    removed: list[Removed] = []
    kept: list[Kept] = []
    for thread in finished:
        if thread.folder and os.path.isdir(thread.folder):
            place: Place = {"task_id": thread.task_id, "path": thread.folder, "branch": thread.branch}
            try:
                removed.append(_remove(ctx, thread, place))
            except DatabaseError:
                raise
            except _WouldLose as loss:
                kept.append({**place, "reason": str(loss), "files": loss.files})
            except (OrchError, OSError) as error:
                kept.append({**place, "reason": readable(str(error)), "files": []})
    return removed, kept


def _remove(ctx: Context, thread: Thread, place: Place) -> Removed:
    with ctx.read() as tx:
        if thread.is_under_a_loop(tx.now):
            raise _WouldLose("its command is still running")
        reports = [said.reported() for said in messages.of_thread(tx, thread.thread_id) if said.extras]
        declared = [*tasks.spec(tx, thread.task).get("outputs", ())]
        declared += [path for report in reports for path in report.get("artifacts", ())]
    worktree = work.worktree_of(ctx, thread)
    removed: Removed = {**place, "rescued": None, "dropped": [], "set_aside": []}
    with worktree.lock():
        if thread.stage != "preparing":  # else no worker was ever given it
            account = Account(ctx, thread, worktree)
            account.note_an_interrupted_check()
            if thread.branch:
                removed["set_aside"] = work.save_account(ctx, account).get("set_aside", [])
            _require_nothing_to_lose(account, declared)
            copied, dropped = rescue.copy_the_smallest(worktree.folder, account.rescued, account.doubtful())
            removed["rescued"], removed["dropped"] = account.rescued if copied else None, printable(dropped, 20)
        worktree.remove()
        os.unlink(lock_file(worktree.folder))
    return removed


def _require_nothing_to_lose(account: Account, declared: list[str]) -> None:
    worktree = account.worktree
    if account.thread.branch:
        uncommitted = account.findings().withheld
    else:
        uncommitted = account.work
        if not uncommitted and (account.history.own or account.left_behind()):
            raise _WouldLose("it holds commits that are on no branch")
    if declared := account.within(declared):
        commits.write_tree(worktree, account.snapshot, account.work - uncommitted)
        uncommitted = uncommitted | set(commits.untracked(worktree, declared))
    if uncommitted:
        raise _WouldLose("it holds files that are in no commit", uncommitted)
    paths = account.snapshot.submodules
    if unpublished := {p for p in paths if submodules.has_unpublished_commits(worktree.folder, p, on_any_branch=True)}:
        raise _WouldLose("it holds commits of a submodule that are nowhere else", unpublished)
