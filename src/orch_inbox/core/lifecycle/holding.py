"""What a worker does to a thread: claim it, keep it, and report how it ended."""

from orch_inbox.clock import MINUTE
from orch_inbox.core.entities import messages, tasks, threads
from orch_inbox.core.entities.threads import Queue
from orch_inbox.core.lifecycle import flow
from orch_inbox.core.records import LEADER, Task, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.text import clip
from orch_inbox.typing_lite import Data, Sequence

LEASE = 30 * MINUTE


def next_to_claim(tx: Txn, queue: Queue, *, loop: bool = False) -> Thread | None:
    """An answered thread of the agent's own comes first, unless a loop is running its command."""
    for thread in threads.held_by(tx, queue.agent):
        unattended = not loop if thread.tended_until is None else thread.tended_until < tx.now
        if thread.status == "answered" and unattended and queue.run_id in (None, thread.run_id):
            return thread
    return next(iter(queue.head(tx, 1)), None)


def claim(tx: Txn, thread: Thread, queue: Queue, lease: int | None, *, loop: bool = False) -> None:
    agent = queue.agent
    if not thread.live:
        raise _finished(thread, agent)
    resuming = thread.status == "answered" and thread.claimed_by == agent
    if thread.claimed_by and not resuming:
        mine = thread.claimed_by == agent
        hint = f"inbox show --thread {thread.thread_id}" if mine else f"inbox claim --agent {agent}"
        message = f"thread {thread.thread_id} is already held by {thread.claimed_by}"
        raise OrchError("already_claimed", message, hint, claimed_by=thread.claimed_by)
    if not resuming and not queue.admits(thread):
        message = f"thread {thread.thread_id} is meant for {thread.assigned_to}; if that is your role, add --role"
        raise OrchError("not_assigned", message, f"inbox fetch --agent {agent}", assigned_to=thread.assigned_to)
    still_tended = (thread.tended_until or 0) >= tx.now
    lease = lease or (thread.lease if still_tended or (resuming and thread.tended_until is None) else LEASE)
    tended_until = tx.now + lease if loop or still_tended else None
    if resuming:
        tx.update(thread, lease=lease, tended_until=tended_until)
        touch(tx, thread)
        return
    task = tx.get(Task, thread.task)
    threads.change(
        tx,
        thread,
        status="claimed",
        claimed_by=agent,
        claimed_at=tx.now,
        lease=lease,
        lease_until=tx.now + lease,
        limit_at=task.time_limit and tx.now + task.time_limit,
        tended_until=tended_until,
    )
    tasks.move(tx, task, "running", "task_claimed", claimed_by=agent)


def require_holder(thread: Thread, agent: str) -> None:
    if not thread.live:
        raise _finished(thread, agent)
    if thread.claimed_by != agent:
        state = f"held by {thread.claimed_by}, not {agent}" if thread.claimed_by else "not claimed yet"
        hint = f"inbox claim --agent {agent}" + ("" if thread.claimed_by else f" --thread {thread.thread_id}")
        raise OrchError("not_holder", f"thread {thread.thread_id} is {state}", hint, claimed_by=thread.claimed_by)


def touch(tx: Txn, thread: Thread) -> None:
    """The holder is heard from: that renews its lease, and resumes a thread that was answered."""
    if thread.status == "answered":
        tx.update(thread, status="claimed")
        if not thread.stale_at:
            tasks.announce(tx, tx.get(Task, thread.task), "task_resumed", None)
    keep_alive(tx, thread)


def keep_alive(tx: Txn, thread: Thread) -> None:
    if not thread.live:
        return
    if thread.stale_at:
        tasks.move(tx, tx.get(Task, thread.task), "running", "task_resumed")
    if thread.status != "blocked":
        threads.change(tx, thread, lease_until=tx.now + thread.lease, stale_at=None, replace_at=None)


def progress(tx: Txn, thread: Thread, summary: str) -> None:
    task = tx.get(Task, thread.task)
    messages.add(tx, thread, "progress", LEADER, summary)
    tx.update(task, summary=clip(summary))
    tx.emit("task_progress", task.run_id, task.summary, task.task_id, thread.thread_id)


def result(outcome: str, summary: str, body: str | None = None, **extras: object) -> Data:
    """How an attempt ended, in its holder's words. `outcome` is `done` or `failed`."""
    return {"summary": summary, "body": body, "outcome": outcome} | {
        key: value for key, value in extras.items() if value
    }


def is_news(tx: Txn, thread: Thread, agent: str, reported: Data) -> bool:
    """False for a repeat of the result that ended the thread. Raises if the result cannot be taken."""
    if thread.live or thread.claimed_by != agent:
        require_holder(thread, agent)
        if reported["outcome"] == "done" and thread.status == "blocked":
            message = f"thread {thread.thread_id} has a question with no answer; wait for one, or `fail`"
            raise OrchError("wrong_state", message, f"inbox wait --agent {agent} --thread {thread.thread_id}")
        return True
    if _has(tx, thread, "result", reported):
        return False
    if not messages.of_kind(tx, thread.thread_id, "result") and not _has(tx, thread, "late_result", reported):
        _keep(tx, thread, "late_result", reported)
        summary = clip(f"Late result, not taken: {reported['summary']}")
        tx.emit("message", thread.run_id, summary, thread.task_id, thread.thread_id)
    raise _finished(thread, agent).recorded()


def report(tx: Txn, thread: Thread, reported: Data, more_concerns: Sequence[str] = ()) -> Task:
    touch(tx, thread)
    _keep(tx, thread, "result", reported)
    if reported["outcome"] == "failed":
        return flow.fail_attempt(tx, thread, reported.get("reason", "reported"), reported["summary"])
    task = tx.get(Task, thread.task)
    concerns = [*reported.get("concerns", ()), *more_concerns]
    if thread.recovery:
        concerns.append("Done by its recovery, after the ordinary attempts failed.")
    threads.finish(tx, [thread], "done", None, clip(reported["summary"]))
    flow.release_dependents(tx, task, "done", reported["summary"], concerns)
    return task


def _keep(tx: Txn, thread: Thread, kind: str, reported: Data) -> None:
    extras = {key: value for key, value in reported.items() if key not in ("summary", "body")}
    messages.add(tx, thread, kind, LEADER, reported["summary"], reported["body"], extras)


def _has(tx: Txn, thread: Thread, kind: str, reported: Data) -> bool:
    about_delivery = ("message_id", "kind", "sender", "at")
    return any(
        reported == {key: value for key, value in message.view().items() if key not in about_delivery}
        for message in messages.of_kind(tx, thread.thread_id, kind)
    )


def _finished(thread: Thread, agent: str) -> OrchError:
    why = f" ({thread.reason})" if thread.reason not in (None, "reported", "cancelled") else ""
    message = f"thread {thread.thread_id} is already {thread.status}{why}; stop working on it"
    return OrchError(
        "thread_finished",
        message,
        f"inbox claim --agent {agent}",
        status=thread.status,
        reason=thread.reason,
        summary=thread.summary,
    )
