"""Taking a thread and making its folder ready, for `claim`, the loop and recovery commands alike."""

from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import Roles
from orch_inbox.core.entities import threads
from orch_inbox.core.entities.threads import Queue
from orch_inbox.core.lifecycle import flow, holding
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.errors import ConnectionLost, OrchError
from orch_inbox.typing_lite import Callable, Data


def queue_for(tx: Txn, agent: str, roles: Roles, run: str | None) -> Queue:
    """A worker may start before its run exists."""
    found = tx.find(Run, run) if run else None
    return Queue(agent, roles, found.run_id if found else run)


def take_one(
    ctx: Context,
    choose: Callable[[Txn], tuple[Thread | None, Queue]],
    lease: int | None,
    then: Callable[[Txn, Thread], Data | None] = lambda tx, thread: None,
    *,
    loop: bool = False,
) -> tuple[Thread | None, Data | None]:
    """Claim the thread that `choose` picks, and call `then` in the same transaction."""
    reachable = set()
    while True:
        with ctx.write() as tx:
            thread, queue = choose(tx)
            if not thread:
                return None, None
            tx.actor, is_new = queue.agent, thread.status == "pending"
            if has_code := tx.get(Run, thread.run_id).has_code:
                from orch_inbox.commands import folders
            if not (is_new and has_code and (ctx.workspace or ctx.db.is_remote)) or thread.thread_id in reachable:
                holding.claim(tx, thread, queue, lease, loop=loop)
                if is_new and ctx.workspace:
                    tx.update(thread, checkout=ctx.workspace)
                if is_new and has_code:
                    folders.assign(ctx, tx, thread)
                return thread, then(tx, thread)
        folders.require_reachable(ctx, thread)
        reachable.add(thread.thread_id)


def ready_folder(ctx: Context, thread: Thread) -> Thread:
    """Prepare the folder, or finish what a killed claim began. If that fails, so does the attempt."""
    if not (thread.live and thread.folder and not thread.start_commit):
        return thread
    from orch_inbox.commands import folders

    try:
        return folders.prepare(ctx, thread)
    except ConnectionLost:
        raise
    except (OrchError, OSError) as error:
        with ctx.write(thread.claimed_by) as tx:
            thread = threads.require(tx, thread.thread_id)
            if thread.live:
                flow.fail_attempt(tx, thread, "prepare_failed", f"Its folder could not be prepared: {error}")
        return thread
