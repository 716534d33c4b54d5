"""`orch status`"""

from orch_inbox.core import views
from orch_inbox.core.reports import attention
from orch_inbox.core.states import TaskStatus
from orch_inbox.core.tables import runs, tasks
from orch_inbox.options import Option
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Cursor, Limit, RunId
from orch_inbox.typing_lite import TYPE_CHECKING, Annotated, get_args

if TYPE_CHECKING:
    from orch_inbox.core.reports.live import LiveAttempt

OnlyStatus = Annotated[TaskStatus, Option("STATUS", "Only the tasks in this state.", choices=get_args(TaskStatus))]


class Status(attention.Overview, paging.Paged):
    tasks: list[views.TaskView]
    live: "list[LiveAttempt]"


def status(
    ctx: Context,
    *,
    run: RunId | None = None,
    status: OnlyStatus | None = None,
    limit: Limit = paging.ROWS,
    cursor: Cursor = 0,
) -> Status:
    """Show a run's tasks and what needs you. Without --run, the newest run.

    $ orch status --run blog
    """
    with ctx.read() as tx:
        found = runs.named_or_newest(tx, run)
        head = attention.overview(tx, found, ctx.command_line)
        listed = tasks.page(tx, found.run_id, status, cursor, paging.to_read(limit))
        at_work: list[LiveAttempt] = []
        if head["counts"]["running"]:
            from orch_inbox.core.reports import live

            at_work = live.of_run(tx, found.run_id, head["counts"])
    total = head["counts"][status] if status else sum(head["counts"].values())
    rows = [(task.id, views.task(task)) for task in listed]
    return paging.page(
        rows, limit, total, lambda shown, paged: Status({**head, "tasks": shown, "live": at_work, **paged})
    )
