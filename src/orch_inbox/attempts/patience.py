"""Waiting out a git remote that is away, which only a loop can afford to do."""

import time

from orch_inbox.core.records import Thread
from orch_inbox.core.rules import claims
from orch_inbox.core.tables import threads
from orch_inbox.errors import RemoteAway
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Callable, TypeVar

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0  # seconds


def through_an_outage(ctx: Context, thread: Thread, step: Callable[[], T]) -> T:
    """Take a step. A loop repeats it until the remote is back, and that time does not count against the task."""
    pause = _FIRST_PAUSE
    while True:
        began = time.monotonic()
        try:
            return step()
        except RemoteAway as away:
            if ctx.caller.keeper != "loop":
                raise
            if pause == _FIRST_PAUSE:
                ctx.terminal.display.tell("waiting", f"{thread.run_id}/{thread.task_id}", away.message)
        with ctx.write() as tx:
            claims.require_holder(latest := threads.latest(tx, thread), thread.holder)
            latest.limit_at = latest.limit_at and latest.limit_at + round((time.monotonic() - began + pause) * 1000)
            threads.save(tx, latest)
        ctx.connection.wait(lambda: None, round(pause * 1000))
        pause = min(2 * pause, _LONGEST_PAUSE)
