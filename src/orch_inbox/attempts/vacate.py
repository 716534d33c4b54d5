"""Making the worktrees of tasks that have landed fit for a loop to use again."""

import os

from orch_inbox.attempts import cleanup, rescue, work
from orch_inbox.attempts.account import Account
from orch_inbox.core.records import Task, Thread
from orch_inbox.core.tables import spares, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.git import index, reuse
from orch_inbox.git.worktree import Worktree, lock_file
from orch_inbox.runtime.context import Context


def due(tx: Transaction, run_id: str | None) -> list[Thread]:
    """The ended threads whose worktrees are on this machine, and whose loops have seen their commands end."""
    occupants = spares.still_occupied(tx, run_id)
    return [thread for thread in occupants if thread.keeper != "loop" and os.path.isdir(thread.folder or "")]


def vacate(ctx: Context, thread: Thread) -> None:
    """One that `cleanup` would keep stays its thread's."""
    worktree = work.worktree_of(ctx, thread)
    with worktree.lock():
        with ctx.read() as tx:
            if not (thread := threads.latest(tx, thread)).folder:  # another slot was first
                return
        try:
            is_free = worktree.exists and thread.stage != "preparing" and _make_fit(ctx, thread, worktree)
        except DatabaseError:
            raise
        except (cleanup.WouldLose, OrchError, OSError):
            is_free = False
        with ctx.write() as tx:
            (spares.free if is_free else spares.pass_over)(tx, threads.latest(tx, thread))


def _make_fit(ctx: Context, thread: Thread, worktree: Worktree) -> bool:
    account = Account(ctx, thread, worktree)
    if aside := cleanup.secure(ctx, account):
        with ctx.write() as tx:
            said = f"Work that was written after it was handed in has not landed. It is in {' and '.join(aside)}."
            tasks.add_concern(tx, tx.get(Task, thread.task), said)
    if not reuse.is_possible(worktree):
        rescue.copy_the_smallest(worktree.folder, account.rescued, account.doubtful())
        worktree.remove()
        os.unlink(lock_file(worktree.folder))
        return False
    made = [file for path in account.ignored_work() for file in rescue.files_in(worktree.folder, path)]
    rescue.copy_the_smallest(worktree.folder, account.rescued, made)  # they stay, but the next worker may change them
    if not thread.branch:  # else committing has replaced the index, with whatever the worker had set in it
        index.copy(worktree, "orch-index", "index")
    account.notes.left_ignored = account.snapshot.ignored
    account.notes.save()
    return True
