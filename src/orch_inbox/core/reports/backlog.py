"""What a loop should not start yet, because of what it has already handed in."""

from collections import Counter

from orch_inbox.core.records import Landing, Thread
from orch_inbox.core.tables import landings, questions
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Sequence


def full_runs(tx: Transaction, held: Sequence[Thread], jobs: int) -> list[str]:
    """Each result keeps its worktree until it lands, so a loop must not run far ahead of the queue."""
    on_their_way = _in_order(tx, [thread for thread in held if thread.stage == "queued" or _is_back(thread)])
    waiting = Counter(thread.run_id for thread, landing in on_their_way if landing.status != "held")
    return [run_id for run_id, count in waiting.items() if count > jobs]


def repairs_to_put_off(tx: Transaction, held: Sequence[Thread]) -> list[str]:
    """The threads that conflict in the same file as one ahead of them. Repaired now, they would only come back."""
    put_off: list[str] = []
    contested: set[tuple[str, str]] = set()
    for thread, landing in _in_order(tx, held) if any(map(_is_back, held)) else ():
        if landing.refusal and landing.status != "held":
            files = {(thread.run_id, name) for name in landing.why_returned()["details"].get("files", ())}
            if _is_back(thread) and files & contested:
                put_off.append(thread.thread_id)
            elif _will_soon_land(tx, thread):
                contested |= files
    return put_off


def _will_soon_land(tx: Transaction, thread: Thread) -> bool:
    """Not if it waits for a person or the leader, or if its loop has died."""
    if thread.status == "blocked":
        return questions.on_thread(tx, thread.task, thread.thread_id)[-1].audience == "reviewer"
    return thread.keeper != "loop" or thread.is_under_a_loop(tx.now)


def _in_order(tx: Transaction, held: Sequence[Thread]) -> list[tuple[Thread, Landing]]:
    """Those that are on their way come first, and then those that wait for a repair, by their places."""
    pairs = [(thread, landing) for thread in held if thread.handover and (landing := landings.of_thread(tx, thread))]
    return sorted(pairs, key=lambda pair: (_is_back(pair[0]), pair[1].landing_id))


def _is_back(thread: Thread) -> bool:
    return (thread.status, thread.stage) == ("answered", "updating")
