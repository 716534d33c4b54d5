"""Where a report goes: to a review, into the landing queue, or straight to the record."""

from orch_inbox import jsontext
from orch_inbox.core.records import Run, Task, Thread
from orch_inbox.core.rules import claims, results
from orch_inbox.core.shapes import Handover, Submission
from orch_inbox.core.tables import landings, tasks, threads
from orch_inbox.core.transaction import Transaction


def reviewer_of(tx: Transaction, run: Run, thread: Thread) -> str | None:
    reviewer = None if thread.author else tasks.spec(tx, thread.task).get("review") or run.review
    return None if reviewer == "none" else reviewer


def take(tx: Transaction, thread: Thread, submitted: Submission, handover: Handover) -> None:
    report = submitted["report"]
    if report["outcome"] == "failed":
        results.record(tx, thread, report)
        return
    run = tx.get(Run, thread.run_id)
    if (reviewer := reviewer_of(tx, run, thread)) or run.tip or handover:
        claims.touch(tx, thread)
        thread.submission, thread.handover = jsontext.dumps(submitted), jsontext.dumps(handover)
    if conflicts := handover.get("conflicts"):
        from orch_inbox.core.rules import landing

        landing.send_back_unreviewed(tx, thread, conflicts)
    elif reviewer:
        from orch_inbox.core.rules import reviews

        reviews.begin(tx, thread, reviewer)
    elif run.tip and thread.branch:
        from orch_inbox.core.rules import landing

        landing.enqueue(tx, thread, is_attended=submitted.get("waits", False) or thread.keeper == "loop")
    else:
        results.record(tx, thread, report, handover.get("concerns", ()))
    if thread.author:
        from orch_inbox.core.rules import verdicts

        verdicts.pass_on(tx, tx.get(Task, thread.task), report)


def take_back(tx: Transaction, thread: Thread) -> None:
    """Withdraw what was handed in, since its author has more to deliver. No approval covers what comes next."""
    from orch_inbox.core.rules import progress

    task = tx.get(Task, thread.task)
    if thread.stage == "queued":
        landings.withdraw(tx, thread)
    else:
        progress.withdraw_questions(tx, [task])
        thread.status = "claimed"
        tasks.move(tx, task, "running", "task_resumed")
    thread.stage = "working"
    threads.start_the_clocks(tx, thread)
