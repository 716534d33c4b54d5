"""`orch cancel`"""

from orch_inbox.core import views
from orch_inbox.core.rules import controls
from orch_inbox.core.tables import runs, tasks
from orch_inbox.errors import invalid
from orch_inbox.options import switch
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Limit, Note, RunId, TaskId
from orch_inbox.typing_lite import Annotated

Force = Annotated[bool, switch("Also take a done task. Its work, and that of its dependents, leaves the result.")]


class Cancelled(paging.Paged):
    cancelled: list[views.TaskView]


def cancel(
    ctx: Context,
    *,
    run: RunId,
    task: TaskId | None = None,
    force: Force = False,
    note: Note | None = None,
    limit: Limit = paging.ROWS,
) -> Cancelled:
    """Cancel a task and what depends on it, or without --task the whole run.

    $ orch cancel --run blog --task draft --note "No longer needed"
    """
    if force and not task:
        raise invalid("--force needs --task", "orch cancel --help")
    with ctx.write() as tx:
        found = runs.require(tx, run)
        if not (target := task and tasks.require(tx, found.run_id, task)):
            cancelled = controls.cancel_run(tx, found, note)
        elif not force:
            cancelled = controls.cancel_task(tx, target, note)
    if force and target:
        from orch_inbox.landing import waiting

        cancelled = waiting.cancel_with_its_work(ctx, target, note)
    rows = [(None, views.task(each)) for each in cancelled[: paging.to_read(limit)]]
    return paging.page(rows, limit, len(cancelled), lambda shown, paged: Cancelled({"cancelled": shown, **paged}))
