"""`inbox fetch`"""

from orch_inbox.attempts import claim
from orch_inbox.core import views
from orch_inbox.core.rules import claims
from orch_inbox.core.tables import threads
from orch_inbox.core.tables.queue import Queue
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import WAIT, Agent, Cursor, Limit, Roles, RunId, Timeout, WaitForWork


class Threads(paging.Paged):
    threads: list[views.ThreadLine]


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
) -> Threads:
    """List the threads that you hold, then those that you may claim. It changes nothing.

    $ inbox fetch --agent writer
    """
    queue = Queue(agent, role, run)

    def look() -> Threads | None:
        with ctx.read() as tx:
            queue.find_run(tx)
            if wait and not claims.next_to_claim(tx, queue, "worker"):
                claim.require_unended(tx, queue)
                return None
            held = [thread for thread in threads.held_by(tx, agent) if queue.run_id in (None, thread.run_id)]
            found = (held + queue.head(tx, cursor + paging.to_read(limit)))[cursor:]
            total = len(held) + queue.length(tx)
        rows = [(number, views.thread_line(thread)) for number, thread in enumerate(found, cursor + 1)]
        return paging.page(rows, limit, total, lambda shown, paged: Threads({"threads": shown, **paged}))

    if listed := ctx.connection.wait(look, ctx.connection.await_creation(timeout) if wait else 0):
        return listed
    raise claim.nothing_came(ctx, queue, timeout)
