"""`orch question`"""

from orch_inbox import options
from orch_inbox.core import views
from orch_inbox.core.records import LEADER, Question
from orch_inbox.core.rules import answers
from orch_inbox.core.states import QuestionStatus
from orch_inbox.core.tables import questions, runs
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError, invalid, require_confirmation
from orch_inbox.options import Option, switch
from orch_inbox.runtime import paging, prompts
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.question_options import Choices, Prompt, WaitForAnswer, form_of
from orch_inbox.runtime.shared_options import WAIT, Confirm, Cursor, Limit, Note, RunId, Timeout
from orch_inbox.text import clip
from orch_inbox.typing_lite import Annotated, Callable, Sequence, TypedDict, Unpack

QuestionId = Annotated[str, Option("QUESTION", "The question's id, or the start of it.", options.name, positional=True)]
Answer = Annotated[Sequence[str], Option("TEXT", "The text, or an option's id or label.", many=True, file_twin=True)]
Via = Annotated[
    str,
    Option(
        "TEXT",
        "How the answer came, for the record. Two names, as in slack:U1, also say who gave it. Default: cli.",
        options.filled,
    ),
]
Everything = Annotated[bool, switch("Settled questions too.")]
Parked = Annotated[bool, switch("Only those that expired with no answer.")]


class OneQuestion(TypedDict):
    question: views.QuestionView


class Questions(paging.Paged):
    questions: list[views.QuestionView]


def ask(
    ctx: Context,
    *,
    run: RunId | None = None,
    prompt: Prompt,
    wait: WaitForAnswer = False,
    timeout: Timeout = WAIT,
    **choices: Unpack[Choices],
) -> OneQuestion:
    """Ask a person.

    $ orch question ask --run blog --prompt "Publish today?" --option yes=Today --option no=Monday --recommend yes
    """
    form = form_of(prompt, "human", choices)
    with ctx.write() as tx:
        question = answers.ask(tx, form, LEADER, runs.require(tx, run).run_id if run else None)
    if wait:
        question = prompts.until_settled(ctx, question, timeout, _wait_again(question), prompt=True)
    return {"question": prompts.show_to_asker(ctx, question)}


def _wait_again(question: Question) -> str:
    return f"orch question show {question.question_id} --wait"


def list_(
    ctx: Context,
    *,
    all: Everything = False,
    parked: Parked = False,
    run: RunId | None = None,
    limit: Limit = paging.ROWS,
    cursor: Cursor = 0,
) -> Questions:
    """List the open questions, oldest first.

    $ orch question list
    """
    if all and parked:
        raise invalid("give --all or --parked, not both")
    status: QuestionStatus | None = None if all else "expired" if parked else "open"
    with ctx.read() as tx:
        run_id = runs.require(tx, run).run_id if run else None
        found, total = questions.page(tx, status, run_id, cursor, paging.to_read(limit))
    rows = [(question.seq, views.question(question)) for question in found]
    return paging.page(rows, limit, total, lambda shown, paged: Questions({"questions": shown, **paged}))


def show(ctx: Context, *, question: QuestionId, wait: WaitForAnswer = False, timeout: Timeout = WAIT) -> OneQuestion:
    """Show a question whole, with its answer if it has one.

    $ orch question show QUESTION
    """
    with ctx.read() as tx:
        found = questions.require(tx, question)
    if wait:
        found = prompts.until_settled(ctx, found, timeout, _wait_again(found))
    return {"question": prompts.show_to_asker(ctx, found) if found.asked_by == LEADER else views.question(found)}


def answer(
    ctx: Context,
    *,
    question: QuestionId | None = None,
    answer: Answer = (),
    note: Note | None = None,
    via: Via | None = None,
    confirm: Confirm = False,
) -> OneQuestion:
    """Answer a question. The first answer wins.

    A question to a person needs --confirm. On a terminal, leave out --answer to pick one,
    and the id to get the oldest open question.

    $ orch question answer QUESTION --answer formal
    """
    if not answer:
        question, answer = _pick(ctx, question)
        via, confirm = via or "terminal", True
    if not question:
        raise invalid("QUESTION: it is required with --answer", "orch question list")
    with ctx.write(via=via and clip(via, 200)) as tx:
        found = questions.require(tx, question)
        if found.audience != "leader":
            who = "a person" if found.audience == "human" else "its reviewer"
            require_confirmation(confirm, f"this question is to {who}, and answering it")
        tx.actor = _named_in(tx.via) or (ctx.caller.person if confirm else tx.actor)
        answers.answer(tx, found, answer, note)
    return {"question": views.question_receipt(found)}


def _named_in(via: str) -> str | None:
    """The user in CHANNEL:USER. Other text with a colon, such as a time or a link, names nobody."""
    channel, _, user = via.partition(":")
    is_pair = channel.replace("-", "").replace("_", "").isalpha() and not any(c.isspace() or c in ":/" for c in user)
    return user if is_pair else None


def _pick(ctx: Context, question_id: str | None) -> tuple[str, list[str]]:
    if not ctx.terminal.prompter:
        raise invalid("--answer: it is required where there is no terminal", "orch question answer --help")
    with ctx.read() as tx:
        question = questions.require(tx, question_id) if question_id else questions.next_to_answer(tx)
    if not question:
        raise OrchError("no_work", "there is no open question", "orch question list --parked")

    def still_open() -> bool:
        with ctx.read() as tx:
            if (latest := questions.require(tx, question.question_id)).status != "open":
                raise answers.not_open(latest)
        return True

    if still_open() and (given := ctx.terminal.prompter(views.question(question), still_open)):
        return question.question_id, given
    raise OrchError("interrupted", "no answer was given; the question is still open")


def forward(ctx: Context, *, question: QuestionId) -> OneQuestion:
    """Hand a worker's question on to a person.

    $ orch question forward QUESTION
    """
    return _act(ctx, question, answers.forward, ctx.caller.actor)


def expire(ctx: Context, *, question: QuestionId, confirm: Confirm = False) -> OneQuestion:
    """Close an open question with no answer. Its task is parked.

    $ orch question expire QUESTION --confirm
    """
    require_confirmation(confirm, "expiring a question")
    return _act(ctx, question, answers.expire, ctx.caller.person)


def force_resume(ctx: Context, *, question: QuestionId, confirm: Confirm = False) -> OneQuestion:
    """Open an expired question again, with no deadline.

    $ orch question force-resume QUESTION --confirm
    """
    require_confirmation(confirm, "reopening a question")
    return _act(ctx, question, answers.reopen, ctx.caller.person)


def _act(ctx: Context, question_id: str, act: Callable[[Transaction, Question], None], actor: str) -> OneQuestion:
    with ctx.write(actor) as tx:
        found = questions.require(tx, question_id)
        act(tx, found)
    return {"question": views.question_receipt(found)}
