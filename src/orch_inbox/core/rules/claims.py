"""Who holds a thread: claiming it, and keeping its lease."""

from orch_inbox.clock import MINUTE, SECOND
from orch_inbox.core.kinds import Keeper
from orch_inbox.core.records import Run, Task, Thread
from orch_inbox.core.tables import messages, tasks, threads
from orch_inbox.core.tables.queue import Queue
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.text import clip

LEASE = 30 * MINUTE
LOOP_LEASE = 15 * SECOND
_TAKING_TURNS = 20


def next_to_claim(tx: Transaction, queue: Queue, keeper: Keeper) -> Thread | None:
    """An answered thread of the agent's own, unless someone is at work on it; else the head of the queue."""
    held = threads.held_by(tx, queue.agent)
    put_off: list[str] = []
    full: list[str] = []
    if queue.jobs and any(thread.handover and thread.status != "blocked" for thread in held):
        from orch_inbox.core.reports import backlog

        put_off, full = backlog.repairs_to_put_off(tx, held), backlog.full_runs(tx, held, queue.jobs)
    for thread in held:
        unattended = keeper == "worker" if thread.keeper == "worker" else not thread.is_under_a_loop(tx.now)
        is_due = thread.status == "answered" and thread.thread_id not in put_off
        if is_due and unattended and queue.run_id in (None, thread.run_id):
            if keeper == "loop" and tx.get(Run, thread.run_id).is_over_budget:
                continue
            return thread
    if queue.takes_turns and (waiting := queue.head(tx, _TAKING_TURNS, full)):
        return min(waiting, key=lambda thread: thread.seq)
    first = next(iter(queue.head(tx, 1)), None)
    is_held_up = first and first.run_id in full and not first.author  # a review is what lets the others land
    return next(iter(queue.head(tx, 1, full)), None) if is_held_up else first


def claim(tx: Transaction, thread: Thread, queue: Queue, lease: int | None, keeper: Keeper) -> None:
    """Take a pending thread, or take up again one's own that has been answered."""
    agent = queue.agent
    if not thread.live:
        raise finished(thread, agent)
    if thread.status == "answered" and thread.claimed_by == agent:
        _resume(tx, thread, lease, keeper)
        return
    if thread.claimed_by:
        mine = thread.claimed_by == agent
        hint = f"inbox show --thread {thread.thread_id}" if mine else f"inbox claim --agent {agent}"
        message = f"thread {thread.thread_id} is already held by {thread.claimed_by}"
        raise OrchError("already_claimed", message, hint, claimed_by=thread.claimed_by)
    if not queue.admits(thread):
        message = f"thread {thread.thread_id} is meant for {thread.assigned_to}; if that is your role, add --role"
        raise OrchError("not_assigned", message, f"inbox fetch --agent {agent}", assigned_to=thread.assigned_to)
    if queue.is_author_of(thread):
        message = f"thread {thread.thread_id} is the review of your own work, which is for another agent"
        raise OrchError("not_assigned", message, f"inbox fetch --agent {agent}", assigned_to=thread.assigned_to)
    task = tx.get(Task, thread.task)
    _give_to(tx, thread, keeper, lease or LEASE)
    thread.status, thread.claimed_by, thread.claimed_at = "claimed", agent, tx.now
    thread.lease_until = tx.now + thread.lease
    thread.limit_at = task.time_limit and tx.now + task.time_limit
    threads.save(tx, thread)
    task.claimed_by = agent
    tasks.move(tx, task, "running", "task_claimed")


def _resume(tx: Transaction, thread: Thread, lease: int | None, keeper: Keeper) -> None:
    if thread.is_under_a_loop(tx.now):  # the loop's own command is claiming it
        keeper = "loop"
    _give_to(tx, thread, keeper, lease or (thread.lease if keeper == thread.keeper else LEASE))
    touch(tx, thread)


def _give_to(tx: Transaction, thread: Thread, keeper: Keeper, lease: int) -> None:
    thread.keeper, thread.lease = keeper, lease
    thread.loop_alive_until = tx.now + lease if keeper == "loop" else None


def require_holder(thread: Thread, agent: str) -> None:
    if not thread.live:
        raise finished(thread, agent)
    if thread.claimed_by != agent:
        state = f"held by {thread.claimed_by}, not {agent}" if thread.claimed_by else "not claimed yet"
        hint = f"inbox claim --agent {agent}" + ("" if thread.claimed_by else f" --thread {thread.thread_id}")
        raise OrchError("not_holder", f"thread {thread.thread_id} is {state}", hint, claimed_by=thread.claimed_by)


def touch(tx: Transaction, thread: Thread) -> None:
    """Note that the holder was heard from. That renews its lease, and resumes a thread that was answered."""
    if thread.status == "answered":
        thread.status = "claimed"
        if thread.blocked_at:  # it was sent back, and its time limit has waited for this
            threads.start_the_clocks(tx, thread)
        if not thread.stale_at:
            tasks.announce(tx, tx.get(Task, thread.task), "task_resumed", None)
    renew(tx, thread)


def renew(tx: Transaction, thread: Thread) -> None:
    if not thread.live:
        return
    if thread.stale_at:
        tasks.move(tx, tx.get(Task, thread.task), "running", "task_resumed")
    if thread.status != "blocked" and not thread.is_handed_in:
        thread.lease_until, thread.stale_at, thread.replace_at = tx.now + thread.lease, None, None
    threads.save(tx, thread)


def note_progress(tx: Transaction, thread: Thread, summary: str) -> None:
    task = tx.get(Task, thread.task)
    messages.add(tx, thread, "progress", "leader", summary)
    task.summary = clip(summary)
    tx.save(task)
    tx.emit("task_progress", task.run_id, task.summary, task.task_id, thread.thread_id)


def finished(thread: Thread, agent: str) -> OrchError:
    why = f" ({thread.reason})" if thread.reason not in (None, "reported", "cancelled") else ""
    message = f"thread {thread.thread_id} is already {thread.status}{why}; stop working on it"
    details = {"status": thread.status, "reason": thread.reason, "summary": thread.summary}
    return OrchError("thread_finished", message, f"inbox claim --agent {agent}", **details)
