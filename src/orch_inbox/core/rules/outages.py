"""An outage is nobody's failure. Every loop with that client waits, and then one of them tries one task."""

from orch_inbox.clock import HOUR, MINUTE, SECOND
from orch_inbox.core.records import Outage, Thread
from orch_inbox.core.transaction import Transaction

LONGEST = 6 * HOUR
_FIRST_PAUSE, _LONGEST_PAUSE = 2 * SECOND, 10 * MINUTE
_AFTER_THE_RESET = SECOND
_WHILE_ANOTHER_TRIES = 5 * SECOND


def begin(tx: Transaction, client: str, thread: Thread, reason: str, reset: int | None) -> Outage | None:
    """Note that this thread has met one. Returns None once it has gone on too long with no end known."""
    known = tx.find(Outage, client)
    is_new = not known or known.until < tx.now - HOUR  # no loop has been waiting for that one
    since, pause, until = (tx.now, 0, 0) if is_new or not known else (known.since, known.pause, known.until)
    probe = known.probe if known and known.probe != thread.thread_id else None
    if reset and reset > tx.now:
        since = until = max(until, reset + _AFTER_THE_RESET)
        pause = 0
    elif tx.now - since >= LONGEST:
        forget(tx, client)
        return None
    elif until <= tx.now and not probe:  # else it was already under way when the outage began
        pause = min(2 * pause, _LONGEST_PAUSE) or _FIRST_PAUSE
        until = tx.now + pause
    forget(tx, client)
    return tx.create(Outage(client=client, reason=reason, since=since, until=until, pause=pause, probe=probe))


def time_to_wait(tx: Transaction, client: str, thread: Thread | None = None) -> int:
    """With a thread, and no need to wait, that thread becomes the one that tries."""
    if not (outage := tx.find(Outage, client)):
        return 0
    if outage.until > tx.now:
        return outage.until - tx.now
    probe = tx.find(Thread, outage.probe) if outage.probe else None
    if probe and probe.live and probe.is_under_a_loop(tx.now) and not (thread and thread.thread_id == probe.thread_id):
        return _WHILE_ANOTHER_TRIES
    if thread:
        tx.execute("UPDATE outages SET probe = ? WHERE client = ?", thread.thread_id, client)
    return 0


def end(tx: Transaction, client: str, thread: Thread) -> None:
    """The model has answered. That says something only if this thread was the one to try."""
    tx.execute("DELETE FROM outages WHERE client = ? AND probe = ?", client, thread.thread_id)


def forget(tx: Transaction, client: str) -> None:
    tx.execute("DELETE FROM outages WHERE client = ?", client)


def try_at_once(tx: Transaction) -> None:
    """A person may have raised the limit, or logged in to another account."""
    tx.execute("UPDATE outages SET until = ?, since = ?, pause = 0 WHERE until > ?", tx.now, tx.now, tx.now)
