"""Taking a thread and making its folder ready, for `claim`, the loop and recovery commands alike."""

import os

from orch_inbox.clock import span
from orch_inbox.core import views
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.rules import claims
from orch_inbox.core.tables import runs, threads
from orch_inbox.core.tables.queue import Queue
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.runtime.context import Context
from orch_inbox.store import location
from orch_inbox.text import clip, quote
from orch_inbox.typing_lite import Callable, TypeVar

T = TypeVar("T")

SANDBOXED = "Run this outside your sandbox, or have `inbox work` start the agent: it does the committing."


def take(
    ctx: Context,
    queue: Queue,
    lease: int | None,
    then: Callable[[Transaction, Thread], T],
    thread_id: str | None = None,
) -> T | None:
    """Claim that thread, or else the queue's next, and return what `then` makes of it in the same transaction."""
    reachable: set[str] = set()
    lost: OrchError | None = None
    try:
        while True:
            with ctx.write(queue.agent) as tx:
                queue.find_run(tx)
                thread = (
                    threads.require(tx, thread_id) if thread_id else claims.next_to_claim(tx, queue, ctx.caller.keeper)
                )
                if not thread:
                    break
                run, is_new = tx.get(Run, thread.run_id), thread.status == "pending"
                if is_new and run.is_over_budget:
                    from orch_inbox.core.rules import budgets

                    budgets.enforce(tx, run)
                if is_new and run.paused and not thread_id:
                    queue.passed_over.append(run.run_id)
                    continue
                if is_new and (
                    error := _pause(run)
                    or queue.objection(run)
                    or _lost_workspace(ctx, run, thread)
                    or _read_only_git(ctx, run, thread)
                ):
                    if thread_id:
                        raise error
                    lost = lost or error
                    queue.passed_over.append(run.run_id)
                    continue
                if not (is_new and _may_lack_commits(ctx, tx, run)) or thread.thread_id in reachable:
                    if is_new:
                        _place(ctx, tx, run, thread)
                    claims.claim(tx, thread, queue, lease, ctx.caller.keeper)
                    return then(tx, thread)
            from orch_inbox.attempts import folder

            folder.require_reachable(ctx, thread)
            reachable.add(thread.thread_id)
    finally:
        queue.passed_over.clear()
    if lost:
        raise lost
    return None


def _pause(run: Run) -> OrchError | None:
    if not run.paused:
        return None
    return OrchError(
        "wrong_state", f"run {run.run_id} is paused: {run.paused}", f"inbox claim --wait --run {run.run_id}"
    )


def _may_lack_commits(ctx: Context, tx: Transaction, run: Run) -> bool:
    elsewhere = ctx.caller.checkout or ctx.connection.database.is_remote
    return bool(run.has_code and (elsewhere or runs.spec(tx, run.run_id).get("remote")))


def _lost_workspace(ctx: Context, run: Run, thread: Thread) -> OrchError | None:
    """Every task of such a run would fail, through no fault of its own. With PostgreSQL it may be elsewhere."""
    needs_it = run.has_code or thread.execution_mode == "shared"
    if ctx.caller.checkout or ctx.connection.database.is_remote or not needs_it or os.path.isdir(run.workspace):
        return None
    message = f"the workspace of run {run.run_id}, {run.workspace}, is gone; no task was claimed"
    return OrchError("cannot_start", message, "Put that folder back, or give --workspace where it is now.")


def _read_only_git(ctx: Context, run: Run, thread: Thread) -> OrchError | None:
    """A client's sandbox may forbid new worktrees. That is this worker's trouble, and must not fail the queue."""
    root = thread.execution_mode == "code" and location.checkout_root(ctx.caller.checkout or run.workspace)
    for folder in (f"{location.common_folder(root)}{part}" for part in ("", "/worktrees") if root):
        if os.path.exists(folder) and not os.access(folder, os.W_OK):
            return OrchError("cannot_start", f"{folder} is read-only here; no code task was claimed", SANDBOXED)
    return None


def _place(ctx: Context, tx: Transaction, run: Run, thread: Thread) -> None:
    thread.checkout = ctx.caller.checkout
    if run.has_code:
        from orch_inbox.attempts import folder

        folder.assign(ctx, tx, thread)


def ready(ctx: Context, thread: Thread) -> Thread:
    """Prepare its folder, or merge in what has landed since it was sent back. If that fails, so does the attempt."""
    if not needs_readying(thread):
        return thread
    if thread.stage == "updating" and ctx.caller.keeper != "loop":
        with ctx.read() as tx:
            if thread.is_under_a_loop(tx.now):  # which does it, outside any sandbox
                return thread
    from orch_inbox.attempts import folder

    return folder.prepare_or_fail(ctx, thread)


def needs_readying(thread: Thread) -> bool:
    return thread.live and thread.stage in ("preparing", "updating")


def require_unended(tx: Transaction, queue: Queue) -> None:
    """End a worker's wait if its run is done or cancelled. A failed one may yet be retried."""
    if (run := queue.find_run(tx)) and run.has_status("done", "cancelled"):
        message = f"run {run.run_id} is {run.status}; there is no more work in it"
        raise OrchError("run_ended", message, run=views.run(run))


def nothing_came(ctx: Context, queue: Queue, waited: int | None) -> OrchError:
    agent, run_id = queue.agent, queue.run_id
    with ctx.read() as tx:
        held = [views.thread_line(thread) for thread in threads.held_by(tx, agent)[:10]]
        missing = f" (there is no run {run_id} yet)" if run_id and not queue.find_run(tx) else ""
        paused = [run for run in runs.active(tx, queue.run_id) if run.paused][:3]
        missing += "".join(f" (run {run.run_id} is paused: {clip(run.paused or '', 300)})" for run in paused)
    hint = next((f"inbox show --thread {line['thread_id']}" for line in held if "stage" not in line), None)
    if waited is None:
        again = f"inbox claim --agent {agent} --wait" + (f" --run {run_id}" if run_id else "")
        again += "".join(f" --role {quote(role)}" for role in queue.roles)
        return OrchError("no_work", f"there is no thread for {agent} to claim{missing}", hint or again, holding=held)
    message = f"no thread for {agent} came in {span(waited)}{missing}"
    return OrchError("timeout", message, hint or "Nothing is lost: wait again.", holding=held)
