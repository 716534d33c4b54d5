"""The report of a review's task, as the answer to that review."""

from orch_inbox.core.kinds import Verdict
from orch_inbox.core.records import Question, Run, Task
from orch_inbox.core.rules import answers, progress
from orch_inbox.core.shapes import Report
from orch_inbox.core.tables import landings
from orch_inbox.core.transaction import Transaction

_MARKUP = " \t*`#>_."


def in_last_line(text: str) -> Verdict | None:
    """Only the last line counts, since an earlier one may be a quotation. A line for the loop may follow it."""
    lines = [line.strip(_MARKUP).lower() for line in text.splitlines()]
    last = next((line for line in reversed(lines) if line and not line.startswith("status:")), "")
    label, _, words = last.partition(":")
    said = words.strip(_MARKUP) if label.strip(_MARKUP) == "verdict" else ""
    if said in ("approve", "approved"):  # "approve if ..." is no approval
        return "approve"
    return "changes" if said.startswith("changes") else None


def pass_on(tx: Transaction, reviewer: Task, report: Report) -> None:
    question = tx.get(Question, reviewer.verdict_for)
    verdict = report.get("verdict") or in_last_line(report["body"] or "") or in_last_line(report["summary"])
    if verdict and question.status == "open":
        note = "\n\n".join(filter(None, (report["summary"], report["body"], *report.get("concerns", ()))))
        answers.answer(tx, question, [verdict], note)
        if (run := tx.get(Run, reviewer.run_id)).tip:  # this `done`, or its loop, goes on to land it
            landings.expect_a_lander(tx, run)
    else:
        progress.do_without(tx, reviewer)
