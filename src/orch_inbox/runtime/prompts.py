"""Waiting for a question's answer, which a person at the terminal may give."""

from orch_inbox.core import views
from orch_inbox.core.records import Question
from orch_inbox.core.rules import answers
from orch_inbox.core.tables import mail, questions
from orch_inbox.errors import OrchError
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Callable


def until_settled(ctx: Context, question: Question, timeout: int, hint: str, *, prompt: bool = False) -> Question:
    """Wait for the question to leave `open`. With `prompt`, a person at the terminal races the other ways to answer."""

    def look() -> Question | None:
        with ctx.read() as tx:
            latest = questions.require(tx, question.question_id)
        return None if latest.status == "open" else latest

    if prompt and question.audience == "human" and question.status == "open":
        timeout = offer(ctx, question, timeout)
    if settled := ctx.connection.wait(look, 0 if ctx.connection.in_memory else timeout):
        return settled
    message = f"question {question.question_id} has no answer yet, and is still open"
    raise OrchError("timeout", message, hint, question_id=question.question_id)


def offer(ctx: Context, question: Question, timeout: int, wanted: Callable[[], bool] = lambda: True) -> int:
    """Put a question to the person at the terminal, if there is one. Returns what is left of the timeout."""
    now = ctx.connection.clock.now
    give_up = now() + timeout

    def still_open() -> bool:
        with ctx.read() as tx:
            return questions.require(tx, question.question_id).status == "open" and now() < give_up and wanted()

    if ctx.terminal.prompter and (given := ctx.terminal.prompter(views.question(question), still_open)):
        try:
            with ctx.write(ctx.caller.person, ctx.terminal.prompt_via) as tx:
                answers.answer(tx, questions.require(tx, question.question_id), given, None)
        except OrchError as error:
            if error.code != "not_open":
                raise
    return max(0, give_up - now())


def is_mirrored(ctx: Context) -> bool:
    return ctx.caller.env.get("ORCH_MIRROR", "").lower() != "off"


def fall_back_to_local(ctx: Context) -> bool:
    """Use a database in memory if there is none to mirror a local prompt in, so that the same rules can run."""
    try:
        if is_mirrored(ctx) and ctx.connection.open():
            return False
    except OrchError:
        pass
    ctx.connection.use_memory()
    return True


def show_to_asker(ctx: Context, question: Question) -> views.QuestionView:
    """Return its view. Once the asker has seen how its question ended, the same `ask` is a new question."""
    if question.status != "open":
        with ctx.read() as tx:
            unchanged = tx.get(Question, question.question_id).version == question.version
            if unchanged and (unshown := mail.about(tx, question.question_id)):
                ctx.once_shown(lambda tx: mail.mark_shown(tx, unshown))
    return views.question(question)
