"""Whether an attempt answers its question."""

from collections.abc import Collection

from orch_inbox.commands.context import Context
from orch_inbox.commands.leader import questions
from orch_inbox.core.lifecycle import asking
from orch_inbox.errors import OrchError
from orch_inbox.slack import ledger
from orch_inbox.slack.attempts import Attempt
from orch_inbox.slack.ledger import Post

_REFUSALS = ("not_open", "not_found", "invalid_input")


def take(ctx: Context, owners: Collection[str], post: Post, attempt: Attempt) -> str | None:
    """Returns why it was refused, the first time only."""
    via = f"slack:{attempt.user}"
    with ctx.write(attempt.user, via) as tx:
        new, question = ledger.is_new(tx, attempt.key), ledger.question_of(tx, post)
        if not question:
            return "its run was deleted" if new else None
        refusal = None
        if attempt.user not in owners:
            refusal = "only the owners may answer"
        elif question.status == "open" and question.version != post.version:
            refusal = "the question was reopened, and this is an earlier message about it"
        if refusal and new:
            asking.refuse_answer(tx, question, f"{', '.join(attempt.given)} ({refusal})")
            return refusal
        # A repeat goes on while the question is open: the process may have died between here and the answer.
        if refusal or not (new or question.status == "open"):
            return None
    try:
        # With no answer at all, the command would turn to the terminal.
        questions.answer(ctx, question=post.question_id, answer=attempt.given or [""], via=via, confirm=True)
    except OrchError as error:
        if error.code not in _REFUSALS:
            raise
        return error.message if new else None
    return None
