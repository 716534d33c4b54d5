"""A live view of a run."""

import time

from orch_inbox.clock import FOREVER
from orch_inbox.commands import paging
from orch_inbox.commands.context import Context
from orch_inbox.commands.leader.status import overview
from orch_inbox.commands.shared_options import RunId
from orch_inbox.core import states
from orch_inbox.core.entities import events, runs
from orch_inbox.core.records import Question, Run, Task
from orch_inbox.core.txn import Txn
from orch_inbox.typing_lite import Data

_BY_URGENCY = (*(status for status in states.BY_PROGRESS if status not in states.FINISHED), *states.FINISHED)
_LATEST = 10
_BETWEEN_FRAMES = 0.03


def watch(ctx: Context, *, run: RunId | None = None) -> Data:
    """Follow a run live, or without --run the newest, until Ctrl-C.

    Piped, it prints a line for each event, and with --run stops when that run is over. With --json it looks once.

    $ orch watch --run blog
    """
    if ctx.json:
        with ctx.read() as tx:
            return paging.fit(_frame(ctx, tx, runs.named_or_newest(tx, run), None))
    seen: dict[str, int] = {}

    def draw() -> bool | None:
        with ctx.read() as tx:
            found = runs.require(tx, run) if run else runs.newest(tx)
            frame = _frame(ctx, tx, found, seen.get(found.run_id)) if found else None
        keeps_a_screen = ctx.display.frame(frame)
        if found and frame and frame["events"] and not keeps_a_screen:
            seen[found.run_id] = frame["events"][-1]["event_id"]
        if run and found and found.status in ("done", "cancelled") and not keeps_a_screen:
            return True
        time.sleep(_BETWEEN_FRAMES)
        return None

    ctx.open()
    ctx.replied = True
    try:
        ctx.wait(draw, FOREVER)
    except KeyboardInterrupt:
        pass
    return {}


def _frame(ctx: Context, tx: Txn, run: Run, after: int | None) -> Data:
    """What is stuck comes first, so that a screen's worth of rows does for a run of any size."""
    listed: list[Task] = []
    for status in _BY_URGENCY:
        order = "id DESC" if status == "done" else "id"
        listed += tx.all(
            Task, f"run_id = ? AND status = ? ORDER BY {order} LIMIT ?", run.run_id, status, paging.ROWS - len(listed)
        )
    asked = tx.all(
        Question, "status = 'open' AND COALESCE(run_id, ?) = ? ORDER BY seq LIMIT ?", run.run_id, run.run_id, _LATEST
    )
    happened = (
        events.latest(tx, run.run_id, _LATEST)
        if after is None
        else events.after(tx, run.run_id, after, paging.to_read(0))
    )
    return {
        **overview(ctx, tx, run),
        "tasks": [task.view() | {"age": (tx.now - task.changed_at) // 1000} for task in listed],
        "questions": [
            {"question_id": q.question_id, "to": q.audience, "about": q.task_id or q.asked_by, "prompt": q.preview}
            for q in asked
        ],
        "events": [events.view(event) for event in happened],
    }
