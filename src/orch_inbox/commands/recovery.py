"""Runs recovery commands. There is no daemon, so that falls to whoever fails a task, waits on it, or loops."""

from orch_inbox.commands.context import Context
from orch_inbox.core.entities import threads
from orch_inbox.core.records import Run, Thread
from orch_inbox.errors import OrchError


def run_due(ctx: Context, run_id: str | None) -> bool:
    """True if there was any."""
    with ctx.read() as tx:
        if not threads.next_recovery_command(tx, run_id):
            return False
    from orch_inbox.commands.worker.taking import take_one
    from orch_inbox.core.lifecycle import tending

    runner = threads.RECOVERY_RUNNER
    queue = threads.Queue(runner, (), run_id)
    while True:
        # Held as a loop holds a thread, so that it is offered again if this process dies.
        thread, _ = take_one(
            ctx, lambda tx: (threads.next_recovery_command(tx, run_id), queue), tending.LEASE, loop=True
        )
        if not thread:
            return True
        try:
            _run(ctx, thread)
        except OrchError as error:
            if error.code != "thread_finished":
                raise
        finally:
            with ctx.write(runner) as tx:
                tending.let_go(tx, threads.require(tx, thread.thread_id), "The recovery command was stopped.")


def _run(ctx: Context, thread: Thread) -> None:
    from orch_inbox.commands.lease import Keeper, child_environment
    from orch_inbox.commands.worker import reporting, taking
    from orch_inbox.core.entities import tasks
    from orch_inbox.core.lifecycle import holding, tending
    from orch_inbox.workspace import checks, process

    with Keeper(ctx, thread, tending.heartbeat) as keeper:
        thread = taking.ready_folder(ctx, thread)
        with ctx.read() as tx:
            holding.require_holder(thread, threads.RECOVERY_RUNNER)
            command = tasks.spec(tx, thread.task)["recovery_command"]
            folder = thread.place(tx.get(Run, thread.run_id))
        status, output = checks.run(command, folder, child_environment(ctx, thread), keeper.require_live)
        summary = f"The recovery command {process.describe_exit(status)}.\n{output}".strip()
        reporting.finish_or_fail(ctx, thread, holding.result("failed" if status else "done", summary))
    ctx.display.tell("recovery", f"{thread.run_id}/{thread.task_id}", summary)
