"""What falls due by time. There is no daemon: the next command to look applies it."""

from orch_inbox.clock import MINUTE, span
from orch_inbox.core.entities import tasks, threads
from orch_inbox.core.lifecycle import asking, flow
from orch_inbox.core.records import Question, Task, Thread
from orch_inbox.core.txn import Txn

MAX_GRACE = 5 * MINUTE


def apply(tx: Txn) -> None:
    for thread in tx.all(Thread, "due_at <= ? ORDER BY due_at", tx.now):
        task = tx.get(Task, thread.task)
        if thread.limit_at and thread.limit_at <= tx.now:
            flow.fail_attempt(tx, thread, "time_limit", f"It ran past its time limit of {span(task.time_limit or 0)}.")
        elif not thread.stale_at:
            _mark_stale(tx, thread, task)
        elif _may_hand_back(thread, task):
            flow.hand_back(tx, thread, f"The loop of {thread.claimed_by} died.", died=True)
        else:
            summary = f"{thread.claimed_by} went silent, and its lease ran out."
            flow.stop_work(tx, [task], "stale", summary)
            flow.go_on_from_failure(tx, task, summary)
    for question in tx.all(Question, "status = 'open' AND deadline_at <= ? ORDER BY deadline_at", tx.now):
        asking.expire(tx, question)


def _mark_stale(tx: Txn, thread: Thread, task: Task) -> None:
    # The grace counts from now, not from the lease's end: after a laptop's sleep the holder gets its turn.
    replaceable = _may_hand_back(thread, task) or flow.has_fallback(task)
    replace_at = tx.now + min(thread.lease, MAX_GRACE) if replaceable else None
    threads.change(tx, thread, stale_at=tx.now, replace_at=replace_at)
    tasks.move(
        tx, task, "stale", "task_stale", f"{thread.claimed_by} has been silent for its lease of {span(thread.lease)}."
    )


def _may_hand_back(thread: Thread, task: Task) -> bool:
    return thread.tended_until is not None and task.deaths + 1 < flow.MAX_DEATHS
