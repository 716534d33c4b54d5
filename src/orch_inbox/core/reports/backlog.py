"""What a loop should not start yet, because of what it has already handed in."""

from collections import Counter

from orch_inbox.core.records import Landing, Thread
from orch_inbox.core.tables import landings
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Iterator, Sequence


def full_runs(tx: Transaction, held: Sequence[Thread], jobs: int) -> list[str]:
    """Each result keeps its worktree until it lands, so a loop must not run far ahead of the queue."""
    waiting = Counter(
        thread.run_id for thread, landing in _in_order(tx, held) if landing.status in landings.DUE or _is_back(thread)
    )
    return [run_id for run_id, count in waiting.items() if count > jobs]


def repairs_to_put_off(tx: Transaction, held: Sequence[Thread]) -> list[str]:
    """The threads that conflict in the same file as one ahead of them. Repaired now, they would only come back."""
    put_off: list[str] = []
    contested: set[tuple[str, str]] = set()
    for thread, landing in _in_order(tx, held):
        if landing.refusal and landing.status != "held":
            files = {(thread.run_id, name) for name in landing.why_returned()["details"].get("files", ())}
            if _is_back(thread) and files & contested:
                put_off.append(thread.thread_id)
            elif thread.keeper != "loop" or thread.is_under_a_loop(tx.now):  # else its loop has died
                contested |= files
    return put_off


def _in_order(tx: Transaction, held: Sequence[Thread]) -> Iterator[tuple[Thread, Landing]]:
    """Those that are on their way come first, and then those that wait for a repair, by their places."""
    pairs = [(thread, landing) for thread in held if (landing := landings.of_thread(tx, thread))]
    yield from sorted(pairs, key=lambda pair: (_is_back(pair[0]), pair[1].landing_id))


def _is_back(thread: Thread) -> bool:
    return (thread.status, thread.stage) == ("answered", "updating")
