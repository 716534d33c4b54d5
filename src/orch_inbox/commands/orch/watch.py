"""`orch watch`"""

import time

from orch_inbox.clock import FOREVER
from orch_inbox.core.records import Run
from orch_inbox.core.reports import attention, frame
from orch_inbox.core.tables import runs
from orch_inbox.core.transaction import Transaction
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import RunId

_BETWEEN_FRAMES = 0.03


def watch(ctx: Context, *, run: RunId | None = None) -> frame.Frame | None:
    """Follow a run live, or without --run the newest, until Ctrl-C.

    Piped, it prints a line for each event, and with --run stops when that run is over. With --json it looks once.

    $ orch watch --run blog
    """
    seen: dict[str, int] = {}

    def look(tx: Transaction, found: Run) -> frame.Frame:
        return frame.of(tx, found, attention.overview(tx, found, ctx.command_line), seen.get(found.run_id))

    def draw() -> bool | None:
        with ctx.read() as tx:
            found = runs.require(tx, run) if run else runs.newest(tx)
            latest = look(tx, found) if found else None
        if not ctx.terminal.display.frame(latest) and found and latest:
            if latest["events"]:
                seen[found.run_id] = latest["events"][-1]["event_id"]
            if run and found.has_status("done", "cancelled"):
                return True
        time.sleep(_BETWEEN_FRAMES)
        return None

    if ctx.terminal.json:
        with ctx.read() as tx:
            return paging.fit(look(tx, runs.named_or_newest(tx, run)))
    ctx.connection.open()
    ctx.terminal.replied = True
    try:
        ctx.connection.wait(draw, FOREVER)
    except KeyboardInterrupt:
        pass
    return None
