"""What a loop does to the thread whose command it runs."""

from orch_inbox.core.records import Thread
from orch_inbox.core.rules import claims, failure
from orch_inbox.core.tables import messages, threads
from orch_inbox.core.transaction import Transaction

MAX_OWN_FAULTS = 3


def heartbeat(tx: Transaction, thread: Thread) -> None:
    """Renew the lease. Unlike the command's own calls, this does not resume an answered thread."""
    if thread.keeper == "loop":
        thread.loop_alive_until = tx.now + thread.lease  # also once it has ended, while its command may still run
        tx.save(thread)
        claims.renew(tx, thread)
        for other in running_out(tx, thread.holder):
            claims.renew(tx, other)


def running_out(tx: Transaction, agent: str) -> list[Thread]:
    """The threads that wait for this agent's loop to get to them, and whose leases it must renew meanwhile."""
    waiting = [thread for thread in threads.answered_for(tx, agent) if thread.keeper == "nobody"]
    return [thread for thread in waiting if (thread.lease_until or 0) - tx.now < thread.lease / 2]


def leave_news(tx: Transaction, thread: Thread, words: str, *, is_its_fault: bool) -> None:
    """For the next turn of its client. Until that, the thread is like one that has been answered."""
    if thread.live and thread.status == "claimed" and not thread.is_handed_in:
        messages.add(tx, thread, "reminder", "holder", body=words)
        thread.status, thread.blocked_at, thread.own_faults = "answered", tx.now, thread.own_faults + is_its_fault
        threads.save(tx, thread)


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
