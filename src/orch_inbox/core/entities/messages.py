"""What the leader and a thread's holder say to each other, results included."""

from orch_inbox import jsontext
from orch_inbox.core.records import HOLDER, LEADER, Message, Task, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.text import clip
from orch_inbox.typing_lite import Data


def add(
    tx: Txn,
    about: Thread | Task,
    kind: str,
    recipient: str,
    summary: str | None = None,
    body: str | None = None,
    extras: Data | None = None,
) -> Message:
    """A message about a task, not a thread, is for whoever holds the attempt that comes next."""
    return tx.create(
        Message,
        task=about.task if isinstance(about, Thread) else about.id,
        thread_id=about.thread_id if isinstance(about, Thread) else None,
        kind=kind,
        sender=tx.actor,
        recipient=recipient,
        at=tx.now,
        summary=summary,
        body=body,
        extras=jsontext.dumps(extras) if extras else None,
    )


def send(tx: Txn, thread: Thread, recipient: str, body: str) -> Message:
    topic = "message:leader" if recipient == LEADER else "message"
    tx.emit(topic, thread.run_id, clip(body), thread.task_id, thread.thread_id)
    return add(tx, thread, "message", recipient, body=body)


def of_thread(tx: Txn, thread_id: str) -> list[Message]:
    return tx.all(Message, "thread_id = ? ORDER BY message_id", thread_id)


def of_kind(tx: Txn, thread_id: str | None, kind: str) -> list[Message]:
    recipient = HOLDER if kind == "note" else LEADER
    return tx.all(
        Message, "thread_id = ? AND recipient = ? AND kind = ? ORDER BY message_id", thread_id, recipient, kind
    )


def to_holders(tx: Txn, task: int) -> list[Message]:
    """Across all attempts, since advice to one holder is also advice to the next."""
    return tx.all(Message, "task = ? AND recipient = ? ORDER BY message_id", task, HOLDER)


def mark_shown(tx: Txn, thread: Thread, upto: Message) -> None:
    sql = "UPDATE threads SET shown_message = ? WHERE thread_id = ? AND COALESCE(shown_message, 0) < ?"
    tx.execute(sql, upto.message_id, thread.thread_id, upto.message_id)


def unshown(tx: Txn, thread: Thread) -> list[Message]:
    where = "thread_id = ? AND recipient = ? AND message_id > ? ORDER BY message_id"
    return tx.all(Message, where, thread.thread_id, HOLDER, thread.shown_message or 0)
