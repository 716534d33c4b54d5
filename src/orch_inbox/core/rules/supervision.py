"""What a loop does to the thread whose command it runs."""

from orch_inbox.core.records import Thread
from orch_inbox.core.rules import claims, failure
from orch_inbox.core.tables import threads
from orch_inbox.core.transaction import Transaction


def heartbeat(tx: Transaction, thread: Thread) -> None:
    """Renew the lease. Unlike the command's own calls, this does not resume an answered thread."""
    if thread.keeper == "loop":
        thread.loop_alive_until = tx.now + thread.lease  # also once it has ended, while its command may still run
        tx.save(thread)
        claims.renew(tx, thread)
        for other in threads.answered_for(tx, thread.holder):  # these wait for a slot of this loop
            if other.keeper == "nobody" and (other.lease_until or 0) - tx.now < other.lease / 2:
                claims.renew(tx, other)


def suspend(tx: Transaction, thread: Thread) -> None:
    """Leave it to wait. The next loop of this agent to see an answer, or the work come back, runs the command again."""
    thread.keeper, thread.loop_alive_until, thread.lease = "nobody", None, claims.LEASE
    claims.renew(tx, thread)


def let_go(tx: Transaction, thread: Thread, why: str) -> None:
    """End the loop's part in it. A live attempt is handed back, unless that would lose its question or its result."""
    if thread.keeper != "loop":
        return
    if thread.has_status("blocked", "answered") or thread.is_handed_in:
        suspend(tx, thread)
        return
    thread.keeper, thread.loop_alive_until = "nobody", None
    tx.save(thread)
    if thread.live:
        failure.hand_back(tx, thread, why, died=False)
