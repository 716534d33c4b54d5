"""The processes that are started for an attempt: set-up, checks, recovery commands and a loop's command."""

from orch_inbox.core.records import Run, Thread
from orch_inbox.core.rules import claims
from orch_inbox.core.tables import threads
from orch_inbox.git.program import REDIRECTS
from orch_inbox.runtime.context import Context

_NOTICE_WITHIN = 0.5  # seconds from a thread's end until its command is stopped


def environment(ctx: Context, run: Run, thread: Thread) -> dict[str, str]:
    """The thread must have been given its ports."""
    return {name: value for name, value in ctx.caller.env.items() if name not in REDIRECTS} | {
        **ctx.connection.database.environment(),
        "ORCH_RECONNECT": ctx.caller.env.get("ORCH_RECONNECT", "60"),
        "ORCH_RUN": thread.run_id,
        "ORCH_AGENT": thread.holder,
        "ORCH_THREAD": thread.thread_id,
        "ORCH_TASK": thread.task_id,
        "ORCH_WORKSPACE": thread.checkout + run.subfolder if thread.checkout else run.workspace,
        "ORCH_PORT": str(thread.port),
    }


def run_shell(ctx: Context, thread: Thread, command: str) -> tuple[int, str]:
    """Run one of the leader's commands in a thread's folder, for as long as the thread is live.

    Returns its status, and the end of its output with any credential redacted.
    """
    from orch_inbox.processes import shell

    def require_live() -> float:
        ctx.connection.stop_if_cancelled()
        with ctx.read() as tx:
            claims.require_holder(threads.latest(tx, thread), thread.holder)
        return _NOTICE_WITHIN

    with ctx.write() as tx:
        run, thread = tx.get(Run, thread.run_id), threads.latest(tx, thread)
        threads.reserve_ports(tx, run, thread)
    return shell.run(command, thread.place(run), environment(ctx, run, thread), require_live, ctx.redact)
