"""`orch report`"""

from orch_inbox.core.reports import accounts
from orch_inbox.core.tables import runs, tasks
from orch_inbox.options import switch
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Cursor, Limit, RunId
from orch_inbox.typing_lite import Annotated, NotRequired, cast

Markdown = Annotated[bool, switch("As Markdown, say for a pull request.")]


class Report(accounts.Report, paging.Paged):
    markdown: NotRequired[str]


def report(
    ctx: Context,
    *,
    run: RunId | None = None,
    markdown: Markdown = False,
    limit: Limit = paging.ROWS,
    cursor: Cursor = 0,
) -> Report:
    """Say what a run did, what it cost, and what failed and why. Without --run, the newest run.

    $ orch report --run blog
    """
    with ctx.read() as tx:
        found = runs.named_or_newest(tx, run)
        listed = tasks.page(tx, found.run_id, None, cursor, paging.to_read(limit))
        rows = list(zip((task.id for task in listed), accounts.of_tasks(tx, listed), strict=True))
        whole = accounts.of_run(tx, found)
    reply = paging.page(
        rows,
        limit,
        sum(whole["counts"].values()),
        lambda shown, paged: cast(Report, {**whole, "tasks": shown, **paged}),
    )
    if markdown:
        from orch_inbox.core.reports import markdown as writing

        reply["markdown"] = writing.report(reply)
    return reply
