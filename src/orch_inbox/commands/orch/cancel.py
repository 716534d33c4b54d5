"""`orch cancel`"""

from orch_inbox.core import views
from orch_inbox.core.rules import controls
from orch_inbox.core.tables import runs, tasks
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Limit, Note, RunId, TaskId


class Cancelled(paging.Paged):
    cancelled: list[views.TaskView]


def cancel(
    ctx: Context, *, run: RunId, task: TaskId | None = None, note: Note | None = None, limit: Limit = paging.ROWS
) -> Cancelled:
    """Cancel a task and what depends on it, or without --task the whole run.

    $ orch cancel --run blog --task draft --note "No longer needed"
    """
    with ctx.write() as tx:
        found = runs.require(tx, run)
        if task:
            cancelled = controls.cancel_task(tx, tasks.require(tx, found.run_id, task), note)
        else:
            cancelled = controls.cancel_run(tx, found, note)
    rows = [(None, views.task(each)) for each in cancelled[: paging.to_read(limit)]]
    return paging.page(rows, limit, len(cancelled), lambda shown, paged: Cancelled({"cancelled": shown, **paged}))
