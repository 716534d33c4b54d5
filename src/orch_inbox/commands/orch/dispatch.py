"""`orch dispatch`"""

from orch_inbox.attempts import base
from orch_inbox.core import views
from orch_inbox.core.rules import controls
from orch_inbox.core.specs import Assignee, Mode
from orch_inbox.core.tables import runs, tasks
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Limit, Note, RunId, TaskId


class Dispatched(paging.Paged):
    attempts: list[views.AttemptView]


class DispatchedOne(Dispatched):
    task: views.TaskView
    attempt: views.AttemptView


def dispatch(
    ctx: Context,
    *,
    run: RunId,
    task: TaskId | None = None,
    to: Assignee | None = None,
    execution_mode: Mode | None = None,
    note: Note | None = None,
    limit: Limit = paging.ROWS,
) -> Dispatched | DispatchedOne:
    """Send out a ready task, or without --task all that are ready.

    $ orch dispatch --run blog --task draft --to writer
    """
    base.allow_mode(ctx, run, execution_mode)
    with ctx.write() as tx:
        run_id = runs.require(tx, run).run_id
        if task:
            found = tasks.require(tx, run_id, task)
            attempt = views.attempt(controls.dispatch_one(tx, found, to, execution_mode, note))
            return {
                "task": views.task(found),
                "attempt": attempt,
                "attempts": [attempt],
                "page": {"total": 1, "next": None},
            }
        opened = controls.dispatch(tx, tasks.page(tx, run_id, "ready"), to, execution_mode, note)
    rows = [(None, views.attempt(thread)) for thread in opened[: paging.to_read(limit)]]
    return paging.page(rows, limit, len(opened), lambda shown, paged: Dispatched({"attempts": shown, **paged}))
