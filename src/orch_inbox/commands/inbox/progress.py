"""`inbox progress`"""

from orch_inbox.attempts import claim, mailbox
from orch_inbox.core import views
from orch_inbox.core.rules import claims
from orch_inbox.core.tables import threads
from orch_inbox.options import long_text
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Agent, ThreadId
from orch_inbox.typing_lite import Annotated, TypedDict

News = Annotated[str, long_text("Where you are with it.")]


class Renewed(TypedDict):
    thread: views.ThreadView
    messages: list[views.MessageView]


def progress(ctx: Context, *, agent: Agent, thread: ThreadId, summary: News | None = None) -> Renewed:
    """Say that you are still at work, and read new messages. It renews your lease.

    $ inbox progress --agent writer --thread THREAD --summary "Outline written"
    """
    with ctx.write(agent) as tx:
        found = threads.require(tx, thread)
        claims.require_holder(found, agent)
        claims.touch(tx, found)
        if summary:
            claims.note_progress(tx, found, ctx.redact(summary))
        new = mailbox.deliver_messages(ctx, tx, found)
    return {"thread": views.thread(claim.ready(ctx, found)), "messages": new}
