"""`inbox claim`"""

from orch_inbox import options
from orch_inbox.attempts import claim, mailbox
from orch_inbox.core import views
from orch_inbox.core.records import Thread
from orch_inbox.core.rules import claims
from orch_inbox.core.tables import threads
from orch_inbox.core.tables.queue import Queue
from orch_inbox.core.transaction import Transaction
from orch_inbox.options import Option
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import WAIT, Agent, Checkout, Roles, RunToClaimIn, Timeout, WaitForWork
from orch_inbox.typing_lite import Annotated

ThreadToClaim = Annotated[str, Option("THREAD", "The thread to take. Default: the next one.", options.name)]
Lease = Annotated[
    int, Option("DURATION", "How long you may stay silent before the task is stale. Default: 30m.", options.duration)
]


class Claimed(mailbox.Briefing):
    holding: list[views.ThreadLine]


def claim_(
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
) -> Claimed:
    """Take a thread, and get its brief: all that you need to do the task.

    $ inbox claim --agent writer --wait
    """
    ctx.caller.checkout = workspace
    queue = Queue(agent, role, run)

    def reply_if_ready(tx: Transaction, taken: Thread) -> Claimed | Thread:
        return taken if claim.needs_readying(taken) else _reply(ctx, tx, taken)

    def look() -> Claimed | None:
        while True:
            if wait and not thread:  # idle waiters must not queue for the write lock
                with ctx.read() as tx:
                    queue.find_run(tx)
                    if not claims.next_to_claim(tx, queue, "worker"):
                        claim.require_unended(tx, queue)
                        return None
            taken = claim.take(ctx, queue, lease, reply_if_ready, thread)
            if not isinstance(taken, Thread):
                return taken
            if (taken := claim.ready(ctx, taken)).live or thread:
                claims.require_holder(taken, agent)
                with ctx.read() as tx:
                    return _reply(ctx, tx, taken)

    if claimed := ctx.connection.wait(look, ctx.connection.await_creation(timeout) if wait else 0):
        return claimed
    raise claim.nothing_came(ctx, queue, timeout if wait else None)


def _reply(ctx: Context, tx: Transaction, thread: Thread) -> Claimed:
    others = [other for other in threads.held_by(tx, thread.holder) if other.thread_id != thread.thread_id]
    return {**mailbox.deliver_brief(ctx, tx, thread), "holding": [views.thread_line(other) for other in others[:10]]}
