"""What falls due by time. There is no daemon: the next command to look applies it.

That command may be about anything, so a piece of upkeep that fails must not fail it. Each has its own savepoint. One
that fails is undone, recorded as a setback and put off.
"""

from orch_inbox.clock import MINUTE, span
from orch_inbox.core.records import Question, Run, Task, Thread
from orch_inbox.core.rules import answers, failure, progress, settlement
from orch_inbox.core.tables import questions, setbacks, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import ConnectionLost
from orch_inbox.store.base import Store

MAX_GRACE = 5 * MINUTE
MAX_DEATHS = 3
TRY_AGAIN_AFTER = MINUTE


def apply(store: Store, now: int) -> list[Run]:
    """Do all that is due, in the store's open transaction. Returns the runs whose tasks have changed."""
    tx = Transaction(store, now, "system", "clock")
    due: list[Thread | Question] = [*threads.due(tx), *questions.due(tx)]
    changed = {run.run_id: run for subject in due for run in _apply_or_put_off(tx, subject)}
    return list(changed.values())


def _apply_or_put_off(outer: Transaction, subject: Thread | Question) -> list[Run]:
    tx = Transaction(outer.store, outer.now, outer.actor, outer.via)  # with events and counts of its own
    changed = []
    outer.execute("SAVEPOINT upkeep")
    try:
        _apply_to(tx, _latest(tx, subject))
        setbacks.clear(tx, subject)
        changed = settlement.settle(tx)
    except ConnectionLost:
        raise
    except Exception as fault:
        if not outer.store.in_transaction:  # a full disk, on which nothing could be recorded either
            raise
        outer.execute("ROLLBACK TO upkeep")
        subject = _latest(outer, subject)
        subject.upkeep_at = outer.now + TRY_AGAIN_AFTER
        outer.save(subject)
        setbacks.record(outer, subject, str(fault) or repr(fault))
    outer.execute("RELEASE upkeep")
    return changed


def _latest(tx: Transaction, subject: Thread | Question) -> Thread | Question:
    return threads.latest(tx, subject) if isinstance(subject, Thread) else tx.get(Question, subject.question_id)


def _apply_to(tx: Transaction, subject: Thread | Question) -> None:
    if not subject.upkeep_at:  # an earlier piece has ended it
        return
    if isinstance(subject, Question):
        answers.expire(tx, subject)
    else:
        _time_out(tx, subject, tx.get(Task, subject.task))


def _time_out(tx: Transaction, thread: Thread, task: Task) -> None:
    may_hand_back = thread.keeper != "worker" and task.deaths + 1 < MAX_DEATHS
    if thread.limit_at and thread.limit_at <= tx.now and not thread.blocked_at:
        failure.fail_attempt(tx, thread, "time_limit", f"It ran past its time limit of {span(task.time_limit or 0)}.")
    elif not thread.stale_at:
        _mark_stale(tx, thread, task, replaceable=may_hand_back or failure.has_fallback(task))
    elif may_hand_back:
        failure.hand_back(tx, thread, f"The loop of {thread.claimed_by} died.", died=True)
    else:
        summary = f"{thread.claimed_by} went silent, and its lease ran out."
        progress.stop_work(tx, [task], "stale", summary)
        failure.go_on(tx, task, summary)


def _mark_stale(tx: Transaction, thread: Thread, task: Task, *, replaceable: bool) -> None:
    # The grace counts from now, not from the lease's end: after a laptop's sleep the holder gets its turn.
    thread.stale_at = tx.now
    thread.replace_at = tx.now + min(thread.lease, MAX_GRACE) if replaceable else None
    threads.save(tx, thread)
    silent = f"{thread.claimed_by} has been silent for its lease of {span(thread.lease)}."
    tasks.move(tx, task, "stale", "task_stale", silent)
