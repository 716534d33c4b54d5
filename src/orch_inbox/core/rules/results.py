"""A holder's report: whether it can be taken, and what taking it does."""

from orch_inbox.core.kinds import Outcome, Reason, Verdict
from orch_inbox.core.records import Run, Task, Thread
from orch_inbox.core.rules import claims, failure, progress
from orch_inbox.core.shapes import Report, Submission
from orch_inbox.core.tables import mail, messages, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.text import clip
from orch_inbox.typing_lite import Sequence


def report(
    outcome: Outcome,
    summary: str,
    body: str | None = None,
    *,
    reason: Reason | None = None,
    artifacts: Sequence[str] = (),
    concerns: Sequence[str] = (),
    verdict: Verdict | None = None,
) -> Report:
    """Make a report without what says nothing, so that two that mean the same are equal."""
    made: Report = {"outcome": outcome, "summary": summary, "body": body}
    if reason:
        made["reason"] = reason
    if artifacts:
        made["artifacts"] = list(artifacts)
    if concerns:
        made["concerns"] = list(concerns)
    if verdict:
        made["verdict"] = verdict
    return made


def require_open(thread: Thread, agent: str, reported: Report) -> None:
    """Refuse a report that a live thread cannot take now."""
    claims.require_holder(thread, agent)
    if reported["outcome"] == "done" and thread.status == "blocked" and not thread.is_handed_in:
        message = f"thread {thread.thread_id} has a question with no answer; wait for one, or `fail`"
        raise OrchError("wrong_state", message, f"inbox wait --agent {agent} --thread {thread.thread_id}")


def is_held_by_mail(tx: Transaction, thread: Thread, submitted: Submission) -> bool:
    """Whether `done` must wait for a message to be read. A command that has ended can read none, and gets a concern."""
    return (submitted["report"]["outcome"], submitted["source"]) == ("done", "worker") and mail.must_be_read(tx, thread)


def refuse_unless_repeat(tx: Transaction, thread: Thread, agent: str, reported: Report) -> None:
    """Deal with a report on an ended thread. If it is the holder's first, it is kept as a late result."""
    if thread.claimed_by != agent:
        raise claims.finished(thread, agent)
    if (taken := messages.result_of(tx, thread.thread_id)) == reported:
        return
    late = [message.reported() for message in messages.of_kind(tx, thread.thread_id, "late_result")]
    if not taken and reported not in late:
        messages.add_report(tx, thread, "late_result", reported)
        summary = clip(f"Late result, not taken: {reported['summary']}")
        tx.emit("message", thread.run_id, summary, thread.task_id, thread.thread_id)
    raise claims.finished(thread, agent).recorded()


def record(tx: Transaction, thread: Thread, reported: Report, more_concerns: Sequence[str] = ()) -> None:
    """End the thread as its report says, with all that follows for its task."""
    claims.touch(tx, thread)
    messages.add_report(tx, thread, "result", reported)
    if reported["outcome"] == "failed":
        failure.fail_attempt(tx, thread, reported.get("reason", "reported"), reported["summary"])
        return
    task = tx.get(Task, thread.task)
    concerns = [*reported.get("concerns", ()), *more_concerns]
    if (thread.keeper == "loop" or thread.is_handed_in) and mail.must_be_read(tx, thread):
        concerns.append("It ended without having read a message from the leader.")
    if thread.recovery:
        concerns.append("Done by its recovery, after the ordinary attempts failed.")
    if changed := thread.handed_over().get("files"):
        from orch_inbox.core.tables import files

        files.add(tx, task.id, changed)
    threads.finish(tx, [thread], "done", None, clip(reported["summary"]))
    progress.finish(tx, task, "done", reported["summary"], concerns)
    progress.release_dependents(tx, task)
    if thread.folder and thread.log and tx.get(Run, thread.run_id).tip:
        from orch_inbox.core.tables import spares

        spares.offer(tx, threads.of_task(tx, task.id))


def record_what_was_held(tx: Transaction, thread: Thread) -> None:
    """End a thread that was handed in. The result is its holder's, whoever has let it through."""
    actor, tx.actor = tx.actor, thread.holder
    record(tx, thread, thread.submitted()["report"], thread.handed_over().get("concerns", ()))
    tx.actor = actor
