"""What the leader and a thread's holder say to each other, results included."""

from orch_inbox import jsontext
from orch_inbox.core.kinds import MessageKind, Recipient
from orch_inbox.core.records import Message, Task, Thread
from orch_inbox.core.shapes import Report
from orch_inbox.core.tables import mail
from orch_inbox.core.transaction import Transaction
from orch_inbox.text import clip
from orch_inbox.typing_lite import Literal


def add(
    tx: Transaction,
    about: Thread | Task,
    kind: MessageKind,
    recipient: Recipient,
    summary: str | None = None,
    body: str | None = None,
    extras: str | None = None,
    *,
    must_be_read: bool = False,
    sender: str | None = None,
) -> Message:
    """Store a message. One about a task, not a thread, is for whoever holds the attempt that comes next."""
    message = tx.create(
        Message(
            task=about.task if isinstance(about, Thread) else about.id,
            thread_id=about.thread_id if isinstance(about, Thread) else None,
            kind=kind,
            sender=sender or tx.actor,
            recipient=recipient,
            at=tx.now,
            summary=summary,
            body=body,
            extras=extras,
        )
    )
    if recipient == "holder":
        mail.post_message(tx, message, must_be_read=must_be_read)
    return message


def add_report(tx: Transaction, thread: Thread, kind: Literal["result", "late_result"], report: Report) -> None:
    extras = {key: value for key, value in report.items() if key not in ("summary", "body")}
    add(tx, thread, kind, "leader", report["summary"], report["body"], jsontext.dumps(extras), sender=thread.holder)


def send(tx: Transaction, thread: Thread, recipient: Recipient, body: str, *, must_be_read: bool = False) -> Message:
    ids = (thread.task_id, thread.thread_id)
    tx.emit("message:leader" if recipient == "leader" else "message", thread.run_id, clip(body), *ids)
    return add(tx, thread, "message", recipient, body=body, must_be_read=must_be_read)


def of_thread(tx: Transaction, thread_id: str) -> list[Message]:
    return tx.all(Message, "thread_id = ? ORDER BY message_id", thread_id)


def of_kind(tx: Transaction, thread_id: str, kind: Literal["note", "result", "late_result"]) -> list[Message]:
    where = "thread_id = ? AND recipient = ? AND kind = ? ORDER BY message_id"
    return tx.all(Message, where, thread_id, "holder" if kind == "note" else "leader", kind)


def result_of(tx: Transaction, thread_id: str) -> Report | None:
    """The report that ended the thread, if one did."""
    return next((message.reported() for message in of_kind(tx, thread_id, "result")), None)


def to_holders(tx: Transaction, task: int) -> list[Message]:
    """Notes and messages across all attempts, since advice to one holder is also advice to the next."""
    return tx.all(
        Message, "task = ? AND recipient = 'holder' AND kind IN ('note', 'message') ORDER BY message_id", task
    )
