"""`orch events`"""

from orch_inbox.core import views
from orch_inbox.core.tables import events, runs
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import AfterEvent, Cursor, Limit, RunId


class Events(paging.Paged):
    events: list[views.EventView]


def events_(
    ctx: Context, *, run: RunId, after_event: AfterEvent = 0, limit: Limit = paging.ROWS, cursor: Cursor = 0
) -> Events:
    """List what happened in a run, oldest first.

    $ orch events --run blog
    """
    with ctx.read() as tx:
        found = runs.require(tx, run)
        first = events.after(tx, found.run_id, after_event, 1)
        listed = events.after(tx, found.run_id, max(after_event, cursor), paging.to_read(limit))
    total = found.event_count - first[0].ordinal + 1 if first else 0
    rows = [(event.event_id, views.event(event)) for event in listed]
    return paging.page(rows, limit, total, lambda shown, paged: Events({"events": shown, **paged}))
