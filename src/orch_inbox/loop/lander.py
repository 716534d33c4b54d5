"""The part of a loop that lands what has been handed in, beside its slots and for everyone."""

import threading
import time
from collections.abc import Callable

from orch_inbox.attempts import vacate
from orch_inbox.clock import FOREVER
from orch_inbox.core.records import Run
from orch_inbox.core.tables import landings
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.landing import queue, turn
from orch_inbox.runtime.context import Context

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0  # seconds


class Lander:
    def __init__(
        self, ctx: Context, on_change: Callable[[Context], None], on_fault: Callable[[Exception], None]
    ) -> None:
        self._ctx = ctx.twin()
        self._on_change, self._on_fault = on_change, on_fault
        self._run_id: str | None = None
        self._troubles: dict[str, tuple[float, float]] = {}  # for a run, when to try again and the last pause
        self._starting = threading.Lock()
        self._is_last_round = False
        self._ended = threading.Event()
        self._ended.set()

    def start(self, run_id: str | None) -> None:
        """Not before it is needed, since it looks at every change."""
        if self._starting.acquire(blocking=False):
            self._run_id = run_id
            self._ended.clear()
            threading.Thread(target=self._serve, daemon=True).start()

    def finish(self) -> None:
        """Land what still waits, and end."""
        self._is_last_round = True
        self._ctx.connection.wake()
        self._ended.wait()

    def cancel(self) -> None:
        self._ctx.connection.cancel()

    def _serve(self) -> None:
        ctx = self._ctx
        ctx.caller.keeper, ctx.connection.patience = "loop", FOREVER
        try:
            ctx.connection.wait(self._look, FOREVER, every=turn.LOOK_EVERY)
        except KeyboardInterrupt:
            pass
        except Exception as fault:
            self._on_fault(fault)
        finally:
            ctx.close()
            self._ended.set()

    def _look(self) -> bool | None:
        ctx = self._ctx
        while True:
            ctx.connection.stop_if_cancelled()
            is_last_round = self._is_last_round
            with ctx.read() as tx:
                due, occupied = landings.runs_with_some_due(tx, self._run_id), vacate.due(tx, self._run_id)
            has_landed = [self._land(run) for run in due]
            self._on_change(ctx)
            for thread in () if is_last_round else occupied:
                vacate.vacate(ctx, thread)
            if not any(has_landed):
                return is_last_round or None

    def _land(self, run: Run) -> bool:
        """One batch, so that other runs get their turn. A fault is nobody's failure, and is tried again later."""
        ctx, (again_at, pause) = self._ctx, self._troubles.get(run.run_id, (0, 0))
        try:
            if time.monotonic() < again_at or not (repository := turn.repository_for(ctx, run, ctx.caller.checkout)):
                return False
            has_landed = queue.land(ctx, run, repository, batches=1)
        except DatabaseError:
            raise
        except (OrchError, OSError) as fault:
            if not pause:
                ctx.terminal.display.tell("waiting", run.run_id, f"It cannot land now: {fault}")
            pause = min(2 * pause, _LONGEST_PAUSE) or _FIRST_PAUSE
            self._troubles[run.run_id] = (time.monotonic() + pause, pause)
            return False
        self._troubles.pop(run.run_id, None)
        return has_landed
