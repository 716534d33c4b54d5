"""Committing what is in an attempt's worktree."""

from orch_inbox import jsontext
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.shapes import Saved
from orch_inbox.core.tables import runs, threads
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.git import remote
from orch_inbox.git.worktree import Worktree
from orch_inbox.runtime.context import Context
from orch_inbox.text import clip, first_line


def worktree_of(ctx: Context, thread: Thread) -> Worktree:
    with ctx.read() as tx:
        return Worktree(thread.repository(tx.get(Run, thread.run_id)), thread.folder or "", thread.branch)


def save(ctx: Context, thread: Thread, summary: str = "work in progress") -> Saved:
    """Commit what is uncommitted, and record the commit. A done attempt keeps the one that was checked."""
    from orch_inbox.git import commits

    if not thread.branch or thread.stage == "preparing" or not (worktree := worktree_of(ctx, thread)).exists:
        return {}
    with ctx.read() as tx:
        remote_name = runs.spec(tx, thread.run_id).get("remote")
    origin = f"Run {thread.run_id}, attempt {thread.attempt_no}, by {thread.claimed_by}."
    with worktree.lock():
        commit, left_out = commits.save(
            worktree.git, thread.branch, f"{thread.task_id}: {first_line(thread.title)}\n\n{clip(summary)}\n\n{origin}"
        )
        if remote_name:
            remote.push(worktree.repository, remote_name, commit, thread.branch, thread.short_id)
        saved: Saved = {"commit": commit, "left_out": left_out[:50]} if left_out else {"commit": commit}
        _record(ctx, thread, saved)
    return saved


def save_if_possible(ctx: Context, thread: Thread, summary: str = "work in progress") -> Saved:
    """Save an attempt that did not succeed. Failing that, its files stay, and the next attempt tries again."""
    try:
        return save(ctx, thread, summary)
    except DatabaseError:
        raise
    except (OrchError, OSError) as error:
        saved: Saved = {"not_committed": str(error)}
        _record(ctx, thread, saved)
        return saved


def _record(ctx: Context, thread: Thread, saved: Saved) -> None:
    with ctx.write() as tx:
        if (thread := threads.latest(tx, thread)).status != "done":
            thread.result_commit, thread.saved = saved.get("commit", thread.result_commit), jsontext.dumps(saved)
            tx.save(thread)
