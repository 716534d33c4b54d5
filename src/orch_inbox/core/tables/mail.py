"""The one record of what an agent has not been shown: messages to a holder, and how a question ended."""

from orch_inbox.core.records import Mail, Message, Question, Thread
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Sequence


def post_message(tx: Transaction, message: Message, *, must_be_read: bool) -> None:
    tx.insert(
        [
            Mail(
                task=message.task,
                thread_id=message.thread_id,
                message_id=message.message_id,
                must_be_read=int(must_be_read),
            )
        ]
    )


def post_outcome(tx: Transaction, question: Question) -> None:
    """Replace what its asker is to be told of a question. An open one has nothing to tell."""
    tx.execute("DELETE FROM mail WHERE question_id = ?", question.question_id)
    if question.status != "open":
        agent = None if question.thread_id else question.asked_by
        tx.insert(
            [Mail(task=question.task, thread_id=question.thread_id, agent=agent, question_id=question.question_id)]
        )


def for_task(tx: Transaction, task: int) -> list[Mail]:
    return tx.all(Mail, "task = ? ORDER BY mail_id", task)


def for_thread(tx: Transaction, thread: Thread) -> list[Mail]:
    return [item for item in for_task(tx, thread.task) if item.thread_id == thread.thread_id]


def must_be_read(tx: Transaction, thread: Thread) -> bool:
    return any(item.must_be_read for item in for_thread(tx, thread))


def for_agent(tx: Transaction, agent: str) -> list[Mail]:
    return tx.all(Mail, "agent = ? ORDER BY mail_id", agent)


def about(tx: Transaction, question_id: str) -> list[Mail]:
    return tx.all(Mail, "question_id = ?", question_id)


def messages_in(tx: Transaction, mail: Sequence[Mail]) -> list[Message]:
    return tx.get_all(Message, [item.message_id for item in mail if item.message_id])


def questions_in(tx: Transaction, mail: Sequence[Mail]) -> list[Question]:
    return tx.get_all(Question, [item.question_id for item in mail if item.question_id])


def mark_shown(tx: Transaction, mail: Sequence[Mail]) -> None:
    tx.store.change("DELETE FROM mail WHERE mail_id = ?", [(item.mail_id,) for item in mail])
