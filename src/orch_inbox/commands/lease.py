"""Keeping a thread's lease while something slow runs for it."""

from _thread import allocate_lock, start_new_thread

from orch_inbox.clock import SECOND
from orch_inbox.commands.context import Context
from orch_inbox.core.entities import threads
from orch_inbox.core.lifecycle import holding
from orch_inbox.core.records import Thread
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Callable
from orch_inbox.workspace.git import REDIRECTS

_NOTICE_WITHIN = 0.5  # seconds from a thread's end until its check is stopped


class Keeper:
    """Renews the lease in the background, on a connection that is opened only if that becomes necessary."""

    def __init__(self, ctx: Context, thread: Thread, renew: Callable[[Txn, Thread], None] = holding.keep_alive) -> None:
        self._renew = renew
        self._ctx = ctx
        self._thread = thread
        self._needed = allocate_lock()  # bare locks, since importing `threading` would show in a claim
        self._running = allocate_lock()

    def __enter__(self) -> "Keeper":
        self._needed.acquire()
        self._running.acquire()
        start_new_thread(self._renew_until_released, ())
        return self

    def __exit__(self, *error: object) -> None:
        self._needed.release()
        self._running.acquire()

    def require_live(self) -> float:
        """Raises once the thread has ended. Returns the seconds after which to ask again."""
        self._ctx.stop_if_cancelled()
        with self._ctx.read() as tx:
            holding.require_holder(threads.require(tx, self._thread.thread_id), self._thread.claimed_by or "")
        return _NOTICE_WITHIN

    def _renew_until_released(self) -> None:
        ctx = self._ctx.twin()
        try:
            while not self._needed.acquire(timeout=min(self._thread.lease / 3 / SECOND, 60)):
                try:
                    with ctx.write(self._thread.claimed_by) as tx:
                        self._renew(tx, threads.require(tx, self._thread.thread_id))
                except OrchError:
                    continue  # the foreground meets the same fault, and reports it
        finally:
            ctx.close()
            self._running.release()


def child_environment(ctx: Context, thread: Thread) -> dict[str, str]:
    return {name: value for name, value in ctx.env.items() if name not in REDIRECTS} | {
        **ctx.db.environment(),
        "ORCH_RECONNECT": ctx.env.get("ORCH_RECONNECT", "60"),
        "ORCH_RUN": thread.run_id,
        "ORCH_AGENT": thread.claimed_by or "",
        "ORCH_THREAD": thread.thread_id,
        "ORCH_TASK": thread.task_id,
    }
