"""What a worker loop does to the thread whose command it runs."""

from orch_inbox.clock import SECOND
from orch_inbox.core.lifecycle import flow, holding
from orch_inbox.core.records import Thread
from orch_inbox.core.txn import Txn

LEASE = 15 * SECOND


def heartbeat(tx: Txn, thread: Thread) -> None:
    """Unlike the command's own calls, it does not resume an answered thread."""
    if thread.live and thread.tended_until:
        tx.update(thread, tended_until=tx.now + thread.lease)
        holding.keep_alive(tx, thread)


def suspend(tx: Txn, thread: Thread) -> None:
    """Its command is not running, and the next loop of this agent to see the answer runs it again."""
    tx.update(thread, tended_until=0, lease=holding.LEASE)
    holding.keep_alive(tx, thread)


def let_go(tx: Txn, thread: Thread, why: str) -> None:
    """The loop is through with it. A live attempt is handed back, unless that would lose its question."""
    if not thread.tended_until:
        return
    if thread.status in ("blocked", "answered"):
        suspend(tx, thread)
        return
    if thread.live:
        flow.hand_back(tx, thread, why, died=False)
    tx.execute("UPDATE threads SET tended_until = 0 WHERE thread_id = ?", thread.thread_id)
