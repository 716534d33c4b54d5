"""Asking a person, and answering, forwarding, expiring and reopening questions."""

from orch_inbox import options
from orch_inbox.commands import paging
from orch_inbox.commands.asking import Choices, Prompt, WaitForAnswer, form_of, person, shown_to_asker, until_settled
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import WAIT, Confirm, Cursor, Limit, Note, RunId, Timeout
from orch_inbox.core.entities import audit, questions, runs
from orch_inbox.core.lifecycle import asking
from orch_inbox.core.records import HUMAN, LEADER, Question, Run
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError, invalid, require_confirmation
from orch_inbox.options import Option, switch
from orch_inbox.text import clip
from orch_inbox.typing_lite import Annotated, Callable, Data, Sequence, Unpack

QuestionId = Annotated[str, Option("QUESTION", "The question's id, or the start of it.", options.name, positional=True)]
Answer = Annotated[Sequence[str], Option("TEXT", "The text, or an option's id or label.", many=True, file_twin=True)]
Via = Annotated[
    str, Option("TEXT", "How the answer came, for the record, as in slack:U1. Default: cli.", options.filled)
]
Everything = Annotated[bool, switch("Settled questions too.")]
Parked = Annotated[bool, switch("Only those that expired with no answer.")]
NewestFirst = Annotated[bool, switch("Start from the latest record.")]
Lines = Annotated[bool, switch("Print every record, one JSON object a line.")]


def ask(
    ctx: Context,
    *,
    run: RunId | None = None,
    prompt: Prompt,
    wait: WaitForAnswer = False,
    timeout: Timeout = WAIT,
    **choices: Unpack[Choices],
) -> Data:
    """Ask a person.

    $ orch question ask --run blog --prompt "Publish today?" --option yes=Today --option no=Monday --recommend yes
    """
    form = form_of(prompt, HUMAN, choices)
    with ctx.write() as tx:
        question = asking.ask(tx, form, LEADER, runs.require(tx, run).run_id if run else None)
    if wait:
        question = until_settled(ctx, question, timeout, _wait_again(question), prompt=True)
    return {"question": shown_to_asker(ctx, question)}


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
) -> Data:
    """List the open questions, oldest first.

    $ orch question list
    """
    if all and parked:
        raise invalid("give --all or --parked, not both")
    with ctx.read() as tx:
        where = "1 = 1" if all else f"status = '{'expired' if parked else 'open'}'"
        params = [runs.require(tx, run).run_id] if run else []
        where += " AND run_id = ?" * len(params)
        found = tx.all(Question, f"{where} AND seq > ? ORDER BY seq LIMIT ?", *params, cursor, paging.to_read(limit))
        total = tx.value(f"SELECT COUNT(*) FROM questions WHERE {where}", *params)
    return paging.page("questions", [(question.seq, question.view()) for question in found], limit, total)


def show(ctx: Context, *, question: QuestionId, wait: WaitForAnswer = False, timeout: Timeout = WAIT) -> Data:
    """Show a question whole, with its answer if it has one.

    $ orch question show QUESTION
    """
    with ctx.read() as tx:
        found = questions.require(tx, question)
    if wait:
        found = until_settled(ctx, found, timeout, _wait_again(found))
    return {"question": shown_to_asker(ctx, found) if found.asked_by == LEADER else found.view()}


def answer(
    ctx: Context,
    *,
    question: QuestionId | None = None,
    answer: Answer = (),
    note: Note | None = None,
    via: Via | None = None,
    confirm: Confirm = False,
) -> Data:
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
        if found.audience == HUMAN:
            require_confirmation(confirm, "this question is to a person, and answering it")
        if ":" in tx.via:  # slack:U1 names who answered
            tx.actor = tx.via.partition(":")[2] or tx.via
        elif found.audience == HUMAN or confirm:
            tx.actor = person(ctx)
        asking.answer(tx, found, answer, note)
    return {"question": found.receipt()}


def _pick(ctx: Context, question_id: str | None) -> tuple[str, list[str]]:
    if not ctx.prompter:
        raise invalid("--answer: it is required where there is no terminal", "orch question answer --help")
    with ctx.read() as tx:
        oldest = f"status = 'open' ORDER BY audience <> '{HUMAN}', seq"
        question = questions.require(tx, question_id) if question_id else tx.first(Question, oldest)
    if not question:
        raise OrchError("no_work", "there is no open question", "orch question list --parked")

    def still_open() -> bool:
        with ctx.read() as tx:
            if (latest := questions.require(tx, question.question_id)).status != "open":
                raise asking.not_open(latest)
        return True

    if still_open() and (given := ctx.prompter(question.view(), still_open)):
        return question.question_id, given
    raise OrchError("interrupted", "no answer was given; the question is still open")


def forward(ctx: Context, *, question: QuestionId) -> Data:
    """Hand a worker's question on to a person.

    $ orch question forward QUESTION
    """
    return _act(ctx, question, asking.forward, ctx.actor)


def expire(ctx: Context, *, question: QuestionId, confirm: Confirm = False) -> Data:
    """Close an open question with no answer. Its task is parked.

    $ orch question expire QUESTION --confirm
    """
    require_confirmation(confirm, "expiring a question")
    return _act(ctx, question, asking.expire, person(ctx))


def force_resume(ctx: Context, *, question: QuestionId, confirm: Confirm = False) -> Data:
    """Open an expired question again, with no deadline.

    $ orch question force-resume QUESTION --confirm
    """
    require_confirmation(confirm, "reopening a question")
    return _act(ctx, question, asking.reopen, person(ctx))


def _act(ctx: Context, question_id: str, act: Callable[[Txn, Question], None], actor: str) -> Data:
    with ctx.write(actor) as tx:
        found = questions.require(tx, question_id)
        act(tx, found)
    return {"question": found.receipt()}


def audit_(
    ctx: Context,
    *,
    run: RunId | None = None,
    jsonl: Lines = False,
    newest_first: NewestFirst = False,
    limit: Limit | None = None,
    cursor: Cursor = 0,
) -> Data:
    """List every answer, refused answer, expiry, reopening and forced act: who, how and when.

    $ orch audit --run blog
    """
    if jsonl and ctx.json:
        raise invalid("give --jsonl or --json, not both")
    limit = (0 if jsonl else paging.ROWS) if limit is None else limit
    with ctx.read() as tx:
        params = [found.run_id if (found := tx.find(Run, run)) else run] if run else []  # it may have been deleted
        where = "run_id = ?" if run else "1 = 1"
        order, cursor = (
            ("audit_id < ? ORDER BY audit_id DESC", cursor or 2**62)
            if newest_first
            else ("audit_id > ? ORDER BY audit_id", cursor)
        )
        rows = tx.rows(
            f"SELECT * FROM audit WHERE {where} AND {order} LIMIT ?",
            *params,
            cursor,
            paging.to_read(limit),
        )
        total = tx.value(f"SELECT COUNT(*) FROM audit WHERE {where}", *params)
    return paging.page("events", [(row["audit_id"], audit.view(row)) for row in rows], limit, total)
