"""Runs recovery commands. There is no daemon, so that falls to whoever fails a task, waits on it, or loops."""

from orch_inbox.core.records import Thread
from orch_inbox.core.tables import tasks, threads
from orch_inbox.core.tables.queue import RECOVERY_RUNNER, Queue
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.runtime.context import Context


def is_due(tx: Transaction, run_id: str | None) -> bool:
    return bool(Queue(RECOVERY_RUNNER, (), run_id).head(tx, 1))


def run_due(ctx: Context, run_id: str | None) -> bool:
    """Run each recovery command that is on offer. True if there was any."""
    with ctx.read() as tx:
        if not is_due(tx, run_id):
            return False
    from orch_inbox.attempts import claim
    from orch_inbox.core.rules import claims, supervision

    # It is held as a loop holds a thread, so that it is offered again if this process dies.
    ctx = Context(ctx.connection, ctx.caller.copy(), ctx.terminal)
    ctx.caller.keeper = "loop"
    queue, ran = Queue(RECOVERY_RUNNER, (), run_id), False
    while True:
        try:
            thread = claim.take(ctx, queue, claims.LOOP_LEASE, lambda tx, thread: thread)
        except DatabaseError:
            raise
        except OrchError:  # it cannot be run from here, which is no reason to refuse the caller
            return ran
        if not thread:
            return ran
        ran = True
        try:
            _run_or_fail(ctx, thread)
        finally:
            with ctx.write(RECOVERY_RUNNER) as tx:
                supervision.let_go(tx, threads.latest(tx, thread), "The recovery command was stopped.")


def _run_or_fail(ctx: Context, thread: Thread) -> None:
    """The caller came for something else, so whatever goes wrong here fails this attempt alone."""
    from orch_inbox.core.rules import failure

    try:
        _run(ctx, thread)
    except DatabaseError:
        raise
    except Exception as fault:
        with ctx.write(RECOVERY_RUNNER) as tx:
            if (thread := threads.latest(tx, thread)).live:
                failure.fail_attempt(tx, thread, "exit", f"The recovery command could not be run: {fault}")


def _run(ctx: Context, thread: Thread) -> None:
    from orch_inbox.attempts import children, claim, finish, lease
    from orch_inbox.core.rules import results
    from orch_inbox.processes.spawn import describe_exit

    with lease.kept_for(ctx, thread):
        if not (thread := claim.ready(ctx, thread)).live:
            return
        with ctx.read() as tx:
            command = tasks.spec(tx, thread.task)["recovery_command"]
        status, output = children.run_shell(ctx, thread, command)
        summary = f"The recovery command {describe_exit(status)}.\n{output}".strip()
        finish.finish_or_fail(
            ctx, thread, finish.submission(results.report("failed" if status else "done", summary), "exit")
        )
    ctx.terminal.display.tell("recovery", f"{thread.run_id}/{thread.task_id}", summary)
