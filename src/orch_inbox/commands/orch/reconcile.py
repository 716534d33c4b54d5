"""`orch reconcile`"""

from orch_inbox.attempts import recovery
from orch_inbox.core import views
from orch_inbox.core.records import Task
from orch_inbox.core.reports import attention
from orch_inbox.core.tables import runs, tasks
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Cursor, Limit, RunId


class Change(views.TaskView):
    previous_status: str | None


class Changes(attention.Overview, paging.Paged):
    changed: list[Change]


def reconcile(ctx: Context, *, run: RunId, limit: Limit = paging.ROWS, cursor: Cursor = 0) -> Changes:
    """List the tasks whose status has changed since the last reconcile, and what needs you.

    $ orch reconcile --run blog
    """
    with ctx.read() as tx:
        run_id = runs.require(tx, run).run_id
    recovery.run_due(ctx, run_id)
    with ctx.read() as tx:
        changed, total = tasks.unreconciled(tx, run_id, cursor, paging.to_read(limit))
        head = attention.overview(tx, runs.require(tx, run_id), ctx.command_line)
    rows = [(task.id, _change(task)) for task in changed]
    reply = paging.page(rows, limit, total, lambda shown, paged: Changes({**head, "changed": shown, **paged}))
    if shown := changed[: len(reply["changed"])]:
        ctx.once_shown(lambda tx: tasks.mark_reconciled(tx, shown))
    return reply


def _change(task: Task) -> Change:
    return {**views.task(task), "previous_status": task.reconciled or None}
