"""`orch resume`"""

from orch_inbox.core import views
from orch_inbox.core.rules import controls
from orch_inbox.core.tables import runs
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Confirm, RunId


def resume(ctx: Context, *, run: RunId, confirm: Confirm = False) -> views.OneRun:
    """Have a paused run offer its work again, and loops that wait out a limit try at once.

    If its budget is used up, --confirm grants as much again.

    $ orch resume --run blog
    """
    with ctx.write() as tx:
        controls.resume(tx, found := runs.require(tx, run), confirmed=confirm)
    return {"run": views.run(found)}
