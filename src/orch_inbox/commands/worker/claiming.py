"""Finding work, and claiming it."""

from orch_inbox import options
from orch_inbox.clock import span
from orch_inbox.commands import paging
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import WAIT, Agent, Cursor, Limit, Roles, RunId, Timeout
from orch_inbox.commands.worker.showing import describe, mark_shown
from orch_inbox.commands.worker.taking import queue_for, ready_folder, take_one
from orch_inbox.core.entities import threads
from orch_inbox.core.entities.threads import Queue
from orch_inbox.core.lifecycle import holding
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.options import Option, switch
from orch_inbox.typing_lite import Annotated, Data

# These two do not fall back on the environment, which describes the thread that a worker already has.
ThreadToClaim = Annotated[str, Option("THREAD", "The thread to take. Default: the next one.", options.name)]
RunToClaimIn = Annotated[str, Option("RUN", "Only take work from this run.", options.name)]
Checkout = Annotated[str, Option("DIR", "Your own checkout, in place of the run's workspace.", options.folder)]
WaitForWork = Annotated[bool, switch("Wait until there is a thread to claim.")]
Lease = Annotated[
    int, Option("DURATION", "How long you may stay silent before the task is stale. Default: 30m.", options.duration)
]


def fetch(
    ctx: Context,
    *,
    agent: Agent,
    role: Roles = (),
    run: RunId | None = None,
    wait: WaitForWork = False,
    timeout: Timeout = WAIT,
    limit: Limit = paging.ROWS,
    cursor: Cursor = 0,
) -> Data:
    """List the threads that you hold, then those that you may claim. It changes nothing.

    $ inbox fetch --agent writer
    """

    def look() -> Data | None:
        with ctx.read() as tx:
            queue = queue_for(tx, agent, role, run)
            if wait and not holding.next_to_claim(tx, queue):
                return _give_up_if_over(tx, run)
            held = [thread for thread in threads.held_by(tx, agent) if queue.run_id in (None, thread.run_id)]
            found = (held + queue.head(tx, cursor + paging.to_read(limit)))[cursor:]
            rows = [(i, thread.row_view()) for i, thread in enumerate(found, cursor + 1)]
            return paging.page("threads", rows, limit, len(held) + queue.length(tx))

    return ctx.wait(look, timeout) or _nothing_came(ctx, agent, run, timeout)


def claim(
    ctx: Context,
    *,
    agent: Agent,
    thread: ThreadToClaim | None = None,
    role: Roles = (),
    run: RunToClaimIn | None = None,
    wait: WaitForWork = False,
    timeout: Timeout = WAIT,
    lease: Lease | None = None,
    workspace: Checkout | None = None,
) -> Data:
    """Take a thread, and get its brief: all that you need to do the task.

    $ inbox claim --agent writer --wait
    """

    ctx.workspace = workspace

    def choose(tx: Txn) -> tuple[Thread | None, Queue]:
        queue = queue_for(tx, agent, role, run)
        return threads.require(tx, thread) if thread else holding.next_to_claim(tx, queue), queue

    def look() -> Data | None:
        while True:
            if wait and not thread:  # idle waiters must not queue for the write lock
                with ctx.read() as tx:
                    if not holding.next_to_claim(tx, queue_for(tx, agent, role, run)):
                        return _give_up_if_over(tx, run)
            taken, reply = take_one(
                ctx, choose, lease, lambda tx, taken: None if taken.folder else _claimed(ctx, tx, taken)
            )
            if reply or not taken:
                return reply
            taken = ready_folder(ctx, taken)
            if taken.live or thread:
                holding.require_holder(taken, agent)
                with ctx.read() as tx:
                    return _claimed(ctx, tx, taken)

    return ctx.wait(look, timeout if wait else 0) or _nothing_came(ctx, agent, run, timeout if wait else None)


def _claimed(ctx: Context, tx: Txn, thread: Thread) -> Data:
    others = [other for other in threads.held_by(tx, thread.claimed_by or "") if other.thread_id != thread.thread_id]
    mark_shown(ctx, tx, thread)
    return {**describe(ctx, tx, thread), "holding": [other.row_view() for other in others[:10]]}


def _give_up_if_over(tx: Txn, run_id: str | None) -> Data | None:
    """A failed run may be retried, so only one that is done or cancelled ends a worker's wait."""
    if run_id and (run := tx.find(Run, run_id)) and run.status in ("done", "cancelled"):
        raise OrchError("run_ended", f"run {run.run_id} is {run.status}; there is no more work in it", run=run.view())
    return None


def _nothing_came(ctx: Context, agent: str, run_id: str | None, waited: int | None) -> Data:
    with ctx.read() as tx:
        held = [thread.row_view() for thread in threads.held_by(tx, agent)[:10]]
        missing = f" (there is no run {run_id} yet)" if run_id and not tx.find(Run, run_id) else ""
    hint = f"inbox show --thread {held[0]['thread_id']}" if held else None
    if waited is None:
        again = f"inbox claim --agent {agent} --wait" + (f" --run {run_id}" if run_id else "")
        raise OrchError("no_work", f"there is no thread for {agent} to claim{missing}", hint or again, holding=held)
    message = f"no thread for {agent} came in {span(waited)}{missing}"
    raise OrchError("timeout", message, hint or "Nothing is lost: wait again.", holding=held)
