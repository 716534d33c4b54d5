"""What stands between a worker's word and `done`: conflicts resolved, outputs present, checks passing."""

import os

from orch_inbox import jsontext
from orch_inbox.commands import folders
from orch_inbox.commands.context import Context
from orch_inbox.commands.lease import Keeper, child_environment
from orch_inbox.commands.worker.taking import ready_folder
from orch_inbox.core.entities import threads
from orch_inbox.core.lifecycle import holding
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.specs import TaskSpec
from orch_inbox.errors import OrchError
from orch_inbox.pipeline import phases
from orch_inbox.typing_lite import Any, Data
from orch_inbox.workspace import process


def verify(ctx: Context, thread: Thread, spec: TaskSpec, result: Data) -> Thread:
    thread = ready_folder(ctx, thread)
    try:
        _verify(ctx, thread, spec)
    except OrchError as error:
        if error.code != "thread_finished":
            raise
        with ctx.write(thread.claimed_by) as tx:  # it ended during a check: a repeat, or a late result to keep
            thread = threads.require(tx, thread.thread_id)
            holding.is_news(tx, thread, thread.claimed_by or "", result)
    return thread


def _verify(ctx: Context, thread: Thread, spec: TaskSpec) -> None:
    with ctx.read() as tx:
        run = tx.get(Run, thread.run_id)
        if run.pipeline and not phases.may_finish(tx, thread):
            raise _refusal("the person has not answered `confirmed` to a question of this interview")
    folder = thread.place(run)
    if not os.path.isdir(folder):
        raise _refusal(f"the folder {folder} is gone")
    conflicts = jsontext.loads(thread.conflicts) if thread.branch and thread.conflicts else []
    if conflicts and (marked := folders.worktree_of(ctx, thread).with_markers(conflicts)):
        raise _refusal(f"conflict markers remain in {', '.join(marked)}", files=marked)
    if missing := [path for path in spec.get("outputs", ()) if not os.path.exists(os.path.join(folder, path))]:
        raise _refusal(f"{', '.join(missing)} must exist in {folder}", missing=missing)
    for command in spec.get("checks", ()):
        from orch_inbox.workspace import checks

        with Keeper(ctx, thread) as keeper:
            status, output = checks.run(command, folder, child_environment(ctx, thread), keeper.require_live)
        if status:
            raise _refusal(
                f"the check `{command}` {process.describe_exit(status)}", check=command, exit_code=status, output=output
            )


def _refusal(cause: str, **details: Any) -> OrchError:
    return OrchError(
        "check_failed", cause, "The thread is still yours: put that right and run `done` again, or `fail`.", **details
    )
