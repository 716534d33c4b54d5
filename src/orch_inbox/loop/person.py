"""Keeping the person who started a loop in touch with the questions that hold it up."""

import time
from collections.abc import Callable

from orch_inbox.clock import FOREVER
from orch_inbox.core.records import Question
from orch_inbox.core.tables import questions
from orch_inbox.core.transaction import Transaction
from orch_inbox.runtime import prompts
from orch_inbox.runtime.context import Context
from orch_inbox.text import first_line


def question_teller(ctx: Context) -> Callable[[Transaction, str | None], None]:
    """Make what an idle loop calls to name each open question once, so that it does not look as if it hung."""
    told: dict[str, Question] = {}

    def tell(tx: Transaction, run_id: str | None) -> None:
        for question in questions.holding_up_tasks(tx, run_id, 10):
            if told.setdefault(question.question_id, question) is question:
                waits = (
                    f"Waits for the {question.audience} ({question.question_id[:12]}): {first_line(question.preview)}"
                )
                subject = "/".join(filter(None, (question.run_id, question.task_id)))
                ctx.terminal.display.tell("question", subject, waits)

    return tell


def attend(ctx: Context, run_id: str, going: Callable[[], bool]) -> None:
    """Put each question for a person to the one at the terminal, or else say where it can be answered."""
    offered: set[tuple[str, int]] = set()
    while going():
        with ctx.read() as tx:
            waiting = [
                q for q in questions.open_to(tx, run_id, "human", 50) if (q.question_id, q.version) not in offered
            ]
        for question in waiting:
            offered.add((question.question_id, question.version))
            if ctx.terminal.prompter:
                ctx.terminal.display.close()
                prompts.offer(ctx, question, FOREVER, going)
            else:
                where = f"{question.preview} (`orch question list` shows it)"
                ctx.terminal.display.tell("question", question.question_id[:12], where)
        time.sleep(0.1)
