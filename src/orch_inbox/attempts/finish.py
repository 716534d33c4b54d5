"""Ending an attempt on its holder's report."""

from orch_inbox.core import views
from orch_inbox.core.records import Task, Thread
from orch_inbox.core.rules import results
from orch_inbox.core.shapes import Report, Saved
from orch_inbox.core.tables import tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import SentBack
from orch_inbox.runtime.context import Context


class Finished(Saved):
    thread: views.ThreadView
    task: views.TaskView


def finish(ctx: Context, agent: str, thread_id: str, report: Report) -> Finished:
    """Take a report. If a step refuses it, that is raised as `SentBack`, and the thread stays the holder's."""
    return ctx.connection.persist(lambda: _finish(ctx, agent, thread_id, report))


def _finish(ctx: Context, agent: str, thread_id: str, report: Report) -> Finished:
    while True:
        with ctx.write(agent) as tx:
            thread = threads.require(tx, thread_id)
            if not thread.live:
                results.refuse_unless_repeat(tx, thread, agent, report)
                return describe(tx, thread)
            results.require_open(thread, agent, report)
            if not _has_steps(ctx, tx, thread, report):
                results.record(tx, thread, report)
                return describe(tx, thread)
        from orch_inbox.attempts import steps

        steps.see_through(ctx, thread, report)  # it returns once the thread has ended, on this report or another


def _has_steps(ctx: Context, tx: Transaction, thread: Thread, report: Report) -> bool:
    if report["outcome"] == "done":
        spec = tasks.spec(tx, thread.task)
        return bool(thread.folder or spec.get("checks") or spec.get("outputs") or spec.get("confirmation"))
    # What a failed attempt leaves is committed now, unless its loop will do that when the command has ended.
    return bool(thread.branch) and thread.stage != "preparing" and thread.keeper == ctx.caller.keeper


def finish_or_fail(ctx: Context, thread: Thread, report: Report) -> None:
    """Report for a command that has ended. Nobody is left to put right what is refused, so then the attempt fails."""
    try:
        finish(ctx, thread.holder, thread.thread_id, report)
    except SentBack as refusal:
        summary = f"It reported done, but {refusal.message}\n{refusal.details.get('output', '')}".strip()
        failed = results.report("failed", summary, report["summary"], reason="commit_failed")
        if refusal.code == "check_failed":
            failed["reason"] = "check_failed"
        finish(ctx, thread.holder, thread.thread_id, failed)


def describe(tx: Transaction, thread: Thread) -> Finished:
    return {**thread.what_was_saved(), "thread": views.thread(thread), "task": views.task(tx.get(Task, thread.task))}
