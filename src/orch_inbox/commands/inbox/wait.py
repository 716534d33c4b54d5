"""`inbox wait`"""

from orch_inbox import options
from orch_inbox.attempts import claim, mailbox
from orch_inbox.clock import SECOND, span
from orch_inbox.core.rules import claims
from orch_inbox.core.tables import questions, threads
from orch_inbox.errors import OrchError, invalid
from orch_inbox.options import Option
from orch_inbox.runtime import prompts
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import WAIT, Agent, ThreadId, Timeout
from orch_inbox.typing_lite import Annotated

QuestionId = Annotated[str, Option("QUESTION", "Wait for this question to be settled.", options.name)]


def wait(
    ctx: Context,
    *,
    agent: Agent,
    thread: ThreadId | None = None,
    question: QuestionId | None = None,
    timeout: Timeout = WAIT,
) -> mailbox.News:
    """Wait for an answer, an expiry, a message or the end of your thread.

    $ inbox wait --agent writer --thread THREAD
    """
    if question:
        with ctx.read() as tx:
            asked = questions.require(tx, question)
        hint = f"inbox wait --agent {agent} --question {asked.question_id}"
        return mailbox.outcome(ctx, agent, prompts.until_settled(ctx, asked, timeout, hint))
    if not thread:
        raise invalid("give --thread or --question", "inbox wait --help")
    with ctx.write(agent) as tx:
        held = threads.require(tx, thread)
        if held.live:
            claims.require_holder(held, agent)
            claims.touch(tx, held)

    def look() -> mailbox.News | None:
        with ctx.read() as tx:
            found = threads.latest(tx, held)
            has_news, asked = mailbox.has_news(tx, found), questions.on_thread(tx, found.task, found.thread_id)
            running_out = found.lease_until and found.lease_until - tx.now < found.lease / 2
        if has_news:
            claim.ready(ctx, found)
            return mailbox.catch_up(ctx, agent, found.thread_id, asked[-1] if asked else None)
        if running_out:
            with ctx.write(agent) as tx:
                claims.renew(tx, threads.latest(tx, held))
        return None

    if news := ctx.connection.wait(look, timeout, every=min(5, (held.lease or WAIT) / 4 / SECOND)):
        return news
    raise OrchError(
        "timeout", f"nothing came in {span(timeout)}", f"inbox wait --agent {agent} --thread {held.thread_id}"
    )
