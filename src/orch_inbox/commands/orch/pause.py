"""`orch pause`"""

from orch_inbox.core import views
from orch_inbox.core.rules import controls
from orch_inbox.core.tables import runs
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Note, RunId


def pause(ctx: Context, *, run: RunId, note: Note | None = None) -> views.OneRun:
    """Have a run offer no more work. Its live attempts and its landing go on.

    $ orch pause --run blog --note "The launch has moved"
    """
    with ctx.write() as tx:
        controls.pause(tx, found := runs.require(tx, run), note)
    return {"run": views.run(found)}
