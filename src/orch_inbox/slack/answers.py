"""Whether a response answers its question."""

from collections.abc import Collection

from orch_inbox.commands.orch.question import answer
from orch_inbox.core.rules import answers
from orch_inbox.errors import OrchError
from orch_inbox.runtime.context import Context
from orch_inbox.slack import ledger
from orch_inbox.slack.ledger import Post
from orch_inbox.slack.responses import Response


def take(ctx: Context, owners: Collection[str], post: Post, response: Response) -> str | None:
    """Returns why it was refused, the first time only."""
    via = f"slack:{response.user}"
    with ctx.write(response.user, via) as tx:
        new, question = ledger.is_new(tx, response.key), ledger.question_of(tx, post)
        if not question:
            return "its run was deleted" if new else None
        refusal = None
        if response.user not in owners:
            refusal = "only the owners may answer"
        elif question.status == "open" and question.version != post.version:
            refusal = "the question was reopened, and this is an earlier message about it"
        if refusal and new:
            answers.refuse_answer(tx, question, f"{', '.join(response.given)} ({refusal})")
            return refusal
        # A repeat goes on while the question is open: the process may have died between here and the answer.
        if refusal or not (new or question.status == "open"):
            return None
    try:
        # With no answer at all, the command would turn to the terminal.
        answer(ctx, question=post.question_id, answer=response.given or [""], via=via, confirm=True)
    except OrchError as error:
        if not error.has_code("not_open", "not_found", "invalid_input"):
            raise
        return error.message if new else None
    return None
