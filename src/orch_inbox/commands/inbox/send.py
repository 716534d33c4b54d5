"""`inbox send`"""

from orch_inbox.core import views
from orch_inbox.core.rules import claims
from orch_inbox.core.tables import messages, threads
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Agent, Said, ThreadId


def send(ctx: Context, *, agent: Agent, thread: ThreadId, body: Said) -> views.Sent:
    """Write to the leader (on your own thread) or to another thread's holder.

    $ inbox send --agent writer --thread THREAD --body "The pricing page is out of date too"
    """
    with ctx.write(agent) as tx:
        found = threads.require(tx, thread)
        own = found.claimed_by == agent
        if own or not found.live:
            claims.require_holder(found, agent)
            claims.touch(tx, found)
        return views.sent(messages.send(tx, found, "leader" if own else "holder", ctx.redact(body)))
