"""What a worker is shown of its thread, and the record of what it has seen."""

from orch_inbox import jsontext
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import ThreadId
from orch_inbox.commands.worker.taking import ready_folder
from orch_inbox.core.entities import messages, questions, threads
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.reports import brief
from orch_inbox.core.txn import Txn
from orch_inbox.typing_lite import Data


def show(ctx: Context, *, thread: ThreadId) -> Data:
    """Show a thread whole: its brief, its messages and its result.

    $ inbox show --thread THREAD
    """
    with ctx.read() as tx:
        found = threads.require(tx, thread)
    found = ready_folder(ctx, found)
    with ctx.read() as tx:
        found = threads.require(tx, found.thread_id)
        reply = describe(ctx, tx, found)
        reply["messages"] = [message.view() for message in messages.of_thread(tx, found.thread_id)]
        reply["questions"] = [q.view() for q in questions.of_task(tx, found.task) if q.thread_id == found.thread_id]
    for message in reply["messages"]:
        if message["kind"] == "result":
            reply["thread"]["summary"] = message["summary"]
    return reply


def describe(ctx: Context, tx: Txn, thread: Thread) -> Data:
    conflicts = ""
    if thread.conflicts:
        files = ", ".join(f"`{name}`" for name in jsontext.loads(thread.conflicts))
        conflicts = f"The work that this builds on conflicts in {files}."
        if thread.branch:
            conflicts += (
                " Resolve that merge conflict first: edit each file so that it keeps what both sides intend,"
                " with no conflict markers. You need not run git."
            )
    run, opening = tx.get(Run, thread.run_id), ""
    if run.pipeline:
        from orch_inbox.pipeline import briefing

        opening = briefing.opening(tx, run, thread)
    return {
        "thread": thread.view(),
        "brief": brief.write(tx, thread, ctx.database, opening, conflicts, may_ask=not opening),
        "workspace": {"path": thread.place(run), "branch": thread.branch},
    }


def mark_shown(ctx: Context, tx: Txn, thread: Thread) -> list[Data]:
    """The messages that the holder has not seen. Once the reply is out they count as seen, with any answer."""
    new = messages.unshown(tx, thread)
    if new:
        answered = [q.question_id for q in questions.of_task(tx, thread.task) if q.status == "answered" and not q.shown]
        ctx.once_shown(lambda tx: messages.mark_shown(tx, thread, new[-1]))
        ctx.once_shown(lambda tx: questions.mark_shown(tx, answered))
    return [message.view() for message in new]
