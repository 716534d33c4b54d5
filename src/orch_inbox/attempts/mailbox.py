"""Showing a holder what it has not seen. Each piece counts as shown once the reply that carries it is out."""

from orch_inbox.core import views
from orch_inbox.core.records import Mail, Question, Run, Thread
from orch_inbox.core.reports import brief
from orch_inbox.core.rules import claims
from orch_inbox.core.tables import mail
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Sequence, TypedDict


class Briefing(TypedDict):
    thread: views.ThreadView
    brief: str
    workspace: views.WorkspaceView


class News(TypedDict):
    thread: views.ThreadView | None
    question: views.QuestionView | None
    messages: list[views.MessageView]


def briefing(ctx: Context, tx: Transaction, thread: Thread) -> Briefing:
    """Describe a thread to anyone. Nothing counts as shown by it."""
    run = tx.get(Run, thread.run_id)
    return {
        "thread": views.thread(thread),
        "brief": brief.write(tx, run, thread, ctx.database),
        "workspace": {"path": thread.place(run), "branch": thread.branch},
    }


def deliver_brief(ctx: Context, tx: Transaction, thread: Thread) -> Briefing:
    """Brief the holder, which shows it every message about the task.

    A loop starts its command from the top, so there a repeated `ask` must still find the answer that it was given.
    """
    unshown = mail.for_task(tx, thread.task)
    _once_shown(ctx, [item for item in unshown if item.message_id or ctx.caller.keeper == "worker"])
    return briefing(ctx, tx, thread)


def deliver_news(ctx: Context, tx: Transaction, thread: Thread) -> str:
    """In place of the brief, for a client whose session goes on."""
    from orch_inbox.core.reports import news
    from orch_inbox.core.tables import executions

    unshown = mail.for_task(tx, thread.task)
    _once_shown(ctx, unshown)
    last = executions.of_task(tx, thread.task)[-1]
    is_new_thread = last.thread_id != thread.thread_id
    return news.write(tx, thread, mail.messages_in(tx, unshown), ctx.database, is_new_thread=is_new_thread)


def deliver_messages(ctx: Context, tx: Transaction, thread: Thread) -> list[views.MessageView]:
    unshown = mail.for_thread(tx, thread)
    if not (new := mail.messages_in(tx, unshown)):
        return []
    answered = {question.question_id for question in mail.questions_in(tx, unshown) if question.status == "answered"}
    _once_shown(ctx, [item for item in unshown if item.message_id or item.question_id in answered])
    return [views.message(message) for message in new]


def deliver_the_return(ctx: Context, tx: Transaction, thread: Thread) -> None:
    """A refusal of `done` says all that the message about a result that came back does."""
    unshown = mail.for_thread(tx, thread)
    returns = {message.message_id for message in mail.messages_in(tx, unshown) if message.kind == "returned"}
    _once_shown(ctx, [item for item in unshown if item.message_id in returns])


def refusal_with_messages(ctx: Context, tx: Transaction, thread: Thread) -> OrchError:
    hint = "Read them, act on them if need be, and run `done` again."
    refusal = OrchError(
        "unread_messages", "there are messages that you have not seen", hint, messages=deliver_messages(ctx, tx, thread)
    )
    refusal.shows = True
    return refusal


def has_news(tx: Transaction, thread: Thread) -> bool:
    """Whether a holder that waits has something to wake for."""
    unshown = mail.for_thread(tx, thread)
    expired = any(question.status == "expired" for question in mail.questions_in(tx, unshown))
    return not thread.live or expired or any(item.message_id for item in unshown)


def has_an_unshown_answer(tx: Transaction, thread: Thread) -> bool:
    return any(message.kind in ("answer", "returned") for message in mail.messages_in(tx, mail.for_thread(tx, thread)))


def catch_up(ctx: Context, agent: str, thread_id: str, question: Question | None) -> News:
    """Tell a worker that has waited how its thread and its question stand, with any new messages."""
    with ctx.write(agent) as tx:
        thread = tx.get(Thread, thread_id)
        if thread.live:
            claims.touch(tx, thread)
        if question:
            question = tx.get(Question, question.question_id)
            _once_shown(ctx, mail.about(tx, question.question_id))
        new = deliver_messages(ctx, tx, thread) if thread.claimed_by == agent else []
    return {"thread": views.thread(thread), "question": views.question(question) if question else None, "messages": new}


def outcome(ctx: Context, agent: str, question: Question) -> News:
    """Tell an agent how a question has ended."""
    if question.asked_by != agent:
        return {"thread": None, "question": views.question(question), "messages": []}
    if question.thread_id:
        return catch_up(ctx, agent, question.thread_id, question)
    from orch_inbox.runtime import prompts

    return {"thread": None, "question": prompts.show_to_asker(ctx, question), "messages": []}


def _once_shown(ctx: Context, shown: Sequence[Mail]) -> None:
    if shown:
        ctx.once_shown(lambda tx: mail.mark_shown(tx, shown))
