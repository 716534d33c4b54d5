"""What a task demands before it is done: a person's word, conflicts resolved, outputs present, checks passing."""

import os

from orch_inbox.attempts import children, work
from orch_inbox.core import forms
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.tables import questions, tasks
from orch_inbox.errors import OrchError
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.runtime.context import Context


def require(ctx: Context, thread: Thread) -> None:
    with ctx.read() as tx:
        folder, spec = thread.place(tx.get(Run, thread.run_id)), tasks.spec(tx, thread.task)
        if word := spec.get("confirmation"):
            asked = [question for question in questions.of_task(tx, thread.task) if question.audience == "human"]
            if not any(forms.says(question.chosen(), word) for question in asked):
                raise _refusal(f"the person has not answered `{word}` to a question of this task")
    if not os.path.isdir(folder):
        raise _refusal(f"the folder {folder} is gone")
    conflicts = thread.conflict_list() if thread.execution_mode == "code" else []
    if conflicts and (marked := work.worktree_of(ctx, thread).with_markers(conflicts)):
        raise _refusal(f"conflict markers remain in {', '.join(marked)}", files=marked)
    if missing := [path for path in spec.get("outputs", ()) if not os.path.exists(os.path.join(folder, path))]:
        raise _refusal(f"{', '.join(missing)} must exist in {folder}", missing=missing)
    for command in spec.get("checks", ()):
        status, output = children.run_shell(ctx, thread, command, folder)
        if status:
            raise _refusal(
                f"the check `{command}` {describe_exit(status)}", check=command, exit_code=status, output=output
            )


def _refusal(cause: str, **details: object) -> OrchError:
    hint = "The thread is still yours: put that right and run `done` again, or `fail`."
    return OrchError("check_failed", cause, hint, **details)
