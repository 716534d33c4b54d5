"""`inbox fail`"""

from orch_inbox.attempts import finish, recovery
from orch_inbox.core.rules import results
from orch_inbox.core.tables import threads
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Agent, Detail, Summary, ThreadId


def fail(
    ctx: Context, *, agent: Agent, thread: ThreadId, summary: Summary, body: Detail | None = None
) -> finish.Finished:
    """Report that you cannot do the task, and why.

    $ inbox fail --agent writer --thread THREAD --summary "The source file is missing"
    """
    reply = finish.finish(ctx, agent, thread, finish.submission(results.report("failed", summary, body)))
    if reply["task"]["status"] != "dispatched":
        return reply
    with ctx.read() as tx:
        failed = threads.require(tx, thread)
    # A loop runs recovery commands itself, outside any sandbox.
    if failed.keeper == "worker" and recovery.run_due(ctx, failed.run_id):
        with ctx.read() as tx:
            return finish.describe(tx, failed)
    return reply
