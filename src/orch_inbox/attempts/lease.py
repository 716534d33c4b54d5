"""Keeping a lease while something slow runs for it."""

from _thread import allocate_lock, start_new_thread

from orch_inbox.clock import SECOND
from orch_inbox.core.records import Thread
from orch_inbox.core.rules import claims, supervision
from orch_inbox.core.tables import threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Callable


def kept_for(ctx: Context, thread: Thread) -> "Renewal":
    renew = supervision.heartbeat if ctx.caller.keeper == "loop" else claims.renew
    return Renewal(ctx, thread.holder, thread.lease, lambda tx: renew(tx, threads.latest(tx, thread)))


class Renewal:
    """Renews a lease in the background, on a connection that is opened only if that becomes necessary."""

    def __init__(self, ctx: Context, holder: str, lease: int, renew: Callable[[Transaction], None]) -> None:
        self._ctx, self._holder, self._lease, self._renew = ctx, holder, lease, renew
        self._needed = allocate_lock()  # bare locks, since importing `threading` would show in a claim
        self._running = allocate_lock()

    def __enter__(self) -> None:
        self._needed.acquire()
        self._running.acquire()
        start_new_thread(self._renew_until_released, ())

    def __exit__(self, *error: object) -> None:
        self._needed.release()
        self._running.acquire()

    def _renew_until_released(self) -> None:
        ctx = None
        try:
            while not self._needed.acquire(timeout=min(self._lease / 3 / SECOND, 60)):
                ctx = ctx or self._ctx.twin()
                try:
                    with ctx.write(self._holder) as tx:
                        self._renew(tx)
                except OrchError:
                    continue  # the foreground meets the same fault, and reports it
        finally:
            if ctx:
                ctx.close()
            self._running.release()
