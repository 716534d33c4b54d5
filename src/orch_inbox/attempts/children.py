"""The processes that are started for an attempt: set-up, checks, recovery commands and a loop's command."""

import os

from orch_inbox import options
from orch_inbox.clock import MINUTE
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.rules import claims
from orch_inbox.core.specs import RunSpec, TaskSpec
from orch_inbox.core.tables import runs, tasks, threads
from orch_inbox.git.program import REDIRECTS
from orch_inbox.git.worktree import lock_file
from orch_inbox.runtime.context import Context

_NOT_INHERITED = {*REDIRECTS, "ORCH_AGENT", "ORCH_THREAD"}
_TIME_LIMIT = 30 * MINUTE
_NOTICE_WITHIN = 0.2  # seconds from a thread's end until its command is stopped


def environment_of_the_run(ctx: Context, run: Run) -> dict[str, str]:
    return {name: value for name, value in ctx.caller.env.items() if name not in _NOT_INHERITED} | {
        **ctx.connection.database.environment(),
        "ORCH_RECONNECT": ctx.caller.env.get("ORCH_RECONNECT", "60"),
        "ORCH_RUN": run.run_id,
        "ORCH_WORKSPACE": run.workspace,
    }


def environment(ctx: Context, run: Run, thread: Thread) -> dict[str, str]:
    """The thread must have been given its ports."""
    return environment_of_the_run(ctx, run) | {
        "ORCH_AGENT": thread.holder,
        "ORCH_THREAD": thread.thread_id,
        "ORCH_TASK": thread.task_id,
        "ORCH_WORKSPACE": thread.checkout + run.subfolder if thread.checkout else run.workspace,
        "ORCH_PORT": str(thread.port),
        "ORCH_LINEAGE": thread.thread_id,
    }


def time_limit(ctx: Context, run: RunSpec, task: TaskSpec) -> int:
    """For a check or a set-up. A loop's limit comes by the environment, since the worker's `done` runs checks."""
    given = ctx.caller.env.get("ORCH_CHECK_TIMEOUT")
    return task.get("check_timeout") or run.get("check_timeout") or (options.duration(given) if given else _TIME_LIMIT)


def end_descendants(thread: Thread) -> None:
    """Of an attempt that has ended. Only one that has been given ports has run a command."""
    if thread.port:
        from orch_inbox.processes import lineage

        lineage.end(thread.thread_id)


def run_shell(ctx: Context, thread: Thread, command: str) -> tuple[int, str]:
    """Run one of the leader's commands in a thread's folder, for as long as the thread is live.

    Returns its status, and the end of its output with any credential redacted.
    """
    from orch_inbox.processes import shell

    def note_the_time() -> None:
        """If we are killed, what has changed until now is still known to be the command's."""
        if thread.folder and os.access(path := lock_file(thread.folder), os.W_OK):
            os.utime(path)

    def require_live() -> float:
        note_the_time()
        ctx.connection.stop_if_cancelled()
        with ctx.read() as tx:
            claims.require_holder(threads.latest(tx, thread), thread.holder)
        return _NOTICE_WITHIN

    with ctx.write() as tx:
        run, thread = tx.get(Run, thread.run_id), threads.latest(tx, thread)
        threads.reserve_ports(tx, run, thread)
        limit = time_limit(ctx, runs.spec(tx, run.run_id), tasks.spec(tx, thread.task))
    try:
        return shell.run(command, thread.place(run), environment(ctx, run, thread), limit, require_live, ctx.redact)
    finally:
        note_the_time()
