"""A worker's side of the conversation: progress, messages, questions, and waiting for a reply."""

from orch_inbox import options
from orch_inbox.clock import SECOND, span
from orch_inbox.commands.asking import (
    Choices,
    Prompt,
    WaitForAnswer,
    fall_back_to_local,
    form_of,
    shown_to_asker,
    until_settled,
)
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import WAIT, Agent, Relay, Said, ThreadId, Timeout
from orch_inbox.commands.worker.showing import mark_shown
from orch_inbox.commands.worker.taking import ready_folder
from orch_inbox.core.entities import messages, questions, threads
from orch_inbox.core.lifecycle import asking, holding
from orch_inbox.core.records import HOLDER, HUMAN, LEADER, Question, Run, Thread
from orch_inbox.errors import OrchError, invalid
from orch_inbox.options import Option, long_text
from orch_inbox.text import clip
from orch_inbox.typing_lite import Annotated, Data, Unpack

News = Annotated[str, long_text("Where you are with it.")]
Audience = Annotated[str, Option("WHO", "leader (the default on a thread) or human.", choices=(LEADER, HUMAN))]
QuestionId = Annotated[str, Option("QUESTION", "Wait for this question to be settled.", options.name)]


def progress(ctx: Context, *, agent: Agent, thread: ThreadId, summary: News | None = None) -> Data:
    """Say that you are still at work, and read new messages. It renews your lease.

    $ inbox progress --agent writer --thread THREAD --summary "Outline written"
    """
    with ctx.write(agent) as tx:
        found = threads.require(tx, thread)
        holding.require_holder(found, agent)
        holding.touch(tx, found)
        if summary:
            holding.progress(tx, found, summary)
        new = mark_shown(ctx, tx, found)
    return {"thread": ready_folder(ctx, found).view(), "messages": new}


def send(ctx: Context, *, agent: Agent, thread: ThreadId, body: Said) -> Data:
    """Write to the leader (on your own thread) or to another thread's holder.

    $ inbox send --agent writer --thread THREAD --body "The pricing page is out of date too"
    """
    with ctx.write(agent) as tx:
        found = threads.require(tx, thread)
        own = found.claimed_by == agent
        if own or not found.live:
            holding.require_holder(found, agent)
            holding.touch(tx, found)
        message = messages.send(tx, found, LEADER if own else HOLDER, body)
    return {"message": message.view() | {"body": clip(body)}}


def ask(
    ctx: Context,
    *,
    agent: Agent,
    thread: ThreadId | None = None,
    prompt: Prompt,
    to: Audience | None = None,
    wait: WaitForAnswer = False,
    timeout: Timeout = WAIT,
    relay: Relay = False,
    **choices: Unpack[Choices],
) -> Data:
    """Ask the leader or a person. Your thread is blocked, and its lease paused, until the answer is in.

    $ inbox ask --agent writer --thread THREAD --prompt "Which tone?" --option formal=Formal --option casual=Casual
    """
    if to == LEADER and not thread:
        raise invalid("a question to the leader needs --thread")
    form = form_of(prompt, to or (LEADER if thread else HUMAN), choices)
    if relay and fall_back_to_local(ctx):
        thread = None
    with ctx.write(agent) as tx:
        if thread:
            question = asking.ask_on(tx, form, agent, threads.require(tx, thread))
        else:
            run = tx.find(Run, ctx.env.get("ORCH_RUN", ""))
            question = asking.ask(tx, form, agent, run.run_id if run else None)
    if wait:
        question = until_settled(ctx, question, timeout, _wait_again(agent, question), prompt=True)
    return {"question": question.receipt()} if question.status == "open" else _settled(ctx, agent, question)


def wait(
    ctx: Context,
    *,
    agent: Agent,
    thread: ThreadId | None = None,
    question: QuestionId | None = None,
    timeout: Timeout = WAIT,
) -> Data:
    """Wait for an answer, an expiry, a message or the end of your thread.

    $ inbox wait --agent writer --thread THREAD
    """
    if question:
        with ctx.read() as tx:
            asked = questions.require(tx, question)
        return _settled(ctx, agent, until_settled(ctx, asked, timeout, _wait_again(agent, asked)))
    if not thread:
        raise invalid("give --thread or --question", "inbox wait --help")
    with ctx.write(agent) as tx:
        held = threads.require(tx, thread)
        if held.live:
            holding.require_holder(held, agent)
            holding.touch(tx, held)

    def look() -> Data | None:
        with ctx.read() as tx:
            found = threads.require(tx, held.thread_id)
            latest = questions.latest_on(tx, found.task, found.thread_id)
            news = (
                not found.live
                or messages.unshown(tx, found)
                or (latest and latest.status == "expired" and not latest.expiry_shown)
            )
            renew = found.lease_until and found.lease_until - tx.now < found.lease / 2
        if news:
            return _catch_up(ctx, agent, found.thread_id, latest)
        if renew:
            with ctx.write(agent) as tx:
                holding.keep_alive(tx, tx.get(Thread, held.thread_id))
        return None

    if reply := ctx.wait(look, timeout, every=min(5, (held.lease or WAIT) / 4 / SECOND)):
        return reply
    raise OrchError(
        "timeout", f"nothing came in {span(timeout)}", f"inbox wait --agent {agent} --thread {held.thread_id}"
    )


def _wait_again(agent: str, question: Question) -> str:
    return f"inbox wait --agent {agent} --question {question.question_id}"


def _settled(ctx: Context, agent: str, question: Question) -> Data:
    if question.thread_id and question.asked_by == agent:
        return _catch_up(ctx, agent, question.thread_id, question)
    view = shown_to_asker(ctx, question) if question.asked_by == agent else question.view()
    return {"thread": None, "question": view, "messages": []}


def _catch_up(ctx: Context, agent: str, thread_id: str, question: Question | None) -> Data:
    with ctx.write(agent) as tx:
        thread = tx.get(Thread, thread_id)
        if thread.live:
            holding.touch(tx, thread)
        question = question and tx.get(Question, question.question_id)
        new = mark_shown(ctx, tx, thread) if thread.claimed_by == agent else []
    return {"thread": thread.view(), "question": question and shown_to_asker(ctx, question), "messages": new}
