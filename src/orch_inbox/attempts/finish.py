"""Ending an attempt on its holder's report."""

from orch_inbox.core import views
from orch_inbox.core.kinds import Reason, Source
from orch_inbox.core.records import Question, Task, Thread
from orch_inbox.core.rules import claims, handover, results
from orch_inbox.core.shapes import Report, Saved, Submission
from orch_inbox.core.tables import questions, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError, SentBack, invalid
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import NotRequired, Sequence, cast


class Finished(Saved):
    thread: views.ThreadView
    task: views.TaskView
    question: NotRequired[views.QuestionView]  # its review
    handed_in: NotRequired[bool]  # it waits to land
    stuck: NotRequired[str | None]  # why waiting for that is of no use
    landed: NotRequired[str]
    verdict: NotRequired[str | None]  # of a review's task; with none, a person decides


def submission(
    report: Report,
    source: Source = "worker",
    *,
    no_changes: bool = False,
    include: Sequence[str] = (),
    waits: bool = False,
) -> Submission:
    return {"report": report, "source": source, "no_changes": no_changes, "include": list(include), "waits": waits}


def finish(ctx: Context, agent: str, thread_id: str, submitted: Submission) -> Finished:
    """Take a report. If a step refuses it, that is raised as `SentBack`, and the thread stays the holder's."""
    report = submitted["report"]
    report["summary"], report["body"] = ctx.redact(report["summary"]), report["body"] and ctx.redact(report["body"])
    if concerns := report.get("concerns"):
        report["concerns"] = [ctx.redact(concern) for concern in concerns]
    return ctx.connection.persist(lambda: _finish(ctx, agent, thread_id, submitted))


def _finish(ctx: Context, agent: str, thread_id: str, submitted: Submission) -> Finished:
    report, checked, is_delivered = submitted["report"], False, False
    while True:
        with ctx.write(agent) as tx:
            thread = threads.require(tx, thread_id)
            if not thread.live:
                results.refuse_unless_repeat(tx, thread, agent, report)
                return describe(tx, thread)
            results.require_open(thread, agent, report)
            if "verdict" in report and not thread.author:
                raise invalid(f"--verdict: task {thread.task_id} is not the review of a result", "Leave it out.")
            is_repeat = thread.is_handed_in and not thread.folder and thread.submitted()["report"] == report
            if is_repeat or (is_delivered and thread.is_handed_in):
                return describe(tx, thread)
            if is_delivered and thread.keeper == "loop":  # it is back already, and the loop runs the command again
                return {**describe(tx, thread), "handed_in": True}
            if thread.stage != "updating" and results.is_held_by_mail(tx, thread, submitted):
                from orch_inbox.attempts import mailbox

                raise mailbox.refusal_with_messages(ctx, tx, thread)
            if checked or not _has_steps(ctx, tx, thread, report):
                if thread.is_handed_in:
                    handover.take_back(tx, thread)
                handover.take(tx, thread, submitted, {})
                return describe(tx, thread)
        if thread.folder:
            from orch_inbox.attempts import steps

            is_delivered = steps.see_through(ctx, thread, submitted)
        else:
            checked = _check_in_place(ctx, thread)
        _end_descendants_if_over(ctx, thread, is_over=checked)


def _end_descendants_if_over(ctx: Context, thread: Thread, *, is_over: bool) -> None:
    """Such as a server that a check has left behind. Under a loop, the loop sees to that."""
    from orch_inbox.attempts import children

    if thread.keeper == "worker":
        with ctx.read() as tx:
            thread = threads.latest(tx, thread)
        if is_over or not thread.live:
            children.end_descendants(thread)


def _check_in_place(ctx: Context, thread: Thread) -> bool:
    """With no worktree there is nothing to save, so checking is the only step. False if the thread ended meanwhile."""
    from orch_inbox.attempts import conditions, lease

    with ctx.write(thread.holder) as tx:
        claims.touch(tx, thread := threads.latest(tx, thread))
    try:
        with lease.kept_for(ctx, thread):
            conditions.require_all(ctx, thread)
    except OrchError as error:
        if error.code != "thread_finished":
            raise
        return False
    return True


def _has_steps(ctx: Context, tx: Transaction, thread: Thread, report: Report) -> bool:
    if report["outcome"] == "done":
        spec = tasks.spec(tx, thread.task)
        return bool(thread.folder or spec.get("checks") or spec.get("outputs") or spec.get("confirmation"))
    # What a failed attempt leaves is committed now, unless its loop will do that when the command has ended.
    return bool(thread.branch) and thread.stage != "preparing" and thread.keeper == ctx.caller.keeper


def finish_or_fail(ctx: Context, thread: Thread, submitted: Submission) -> None:
    """Report for a command that has ended. Nobody is left to put right what is refused, so then the attempt fails."""
    try:
        finish(ctx, thread.holder, thread.thread_id, submitted)
    except SentBack as refusal:
        summary = f"It reported done, but {refusal.message}\n{refusal.details.get('output', '')}".strip()
        failed = results.report("failed", summary, submitted["report"]["summary"], reason=_reason_for(refusal))
        finish(ctx, thread.holder, thread.thread_id, submission(failed, submitted["source"]))


def _reason_for(refusal: SentBack) -> Reason:
    if refusal.code == "not_delivered":
        cause: Reason = refusal.details["cause"]
        return cause
    return "check_failed" if refusal.code == "check_failed" else "commit_failed"


def describe_how_it_went(tx: Transaction, thread: Thread) -> Finished:
    """For a `done` that has waited, during which the thread may have been ended by someone else."""
    if thread.has_status("failed", "cancelled"):
        raise claims.finished(thread, thread.holder)
    return describe(tx, thread)


def describe(tx: Transaction, thread: Thread) -> Finished:
    task = views.task(tx.get(Task, thread.task))
    reply = cast(Finished, {**thread.what_was_saved(), "thread": views.thread(thread), "task": task})
    if thread.landed_as:
        reply["landed"] = thread.landed_as
    if thread.author and thread.status == "done":
        answer = tx.get(Question, tx.get(Task, thread.task).verdict_for).chosen()
        reply["verdict"] = str(answer) if answer else None
    if thread.is_handed_in:
        task["concerns"] = [
            *thread.submitted()["report"].get("concerns", ()),
            *thread.handed_over().get("concerns", ()),
        ]
        if thread.stage == "queued":
            reply["handed_in"] = True
        else:
            reply["question"] = views.question_receipt(questions.reviews_on(tx, thread)[-1])
    return reply
