"""What a client is told when its session goes on. It still has the brief, so this is only what is new."""

from orch_inbox import jsontext
from orch_inbox.core.records import Message, Thread
from orch_inbox.core.reports import brief
from orch_inbox.core.tables import questions
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import ErrorView
from orch_inbox.typing_lite import Iterator, Sequence

_STATUS_LINE = "If you cannot run `inbox`, end with a line `STATUS: DONE`, or `STATUS: BLOCKED`."


def write(tx: Transaction, thread: Thread, unshown: Sequence[Message], database: str, *, is_new_thread: bool) -> str:
    parts = [*_told(tx, thread, unshown)] or ["You were interrupted. Go on with the task from where you were."]
    if is_new_thread:
        parts.append(f"Your thread has a new id. From now on, give `inbox` these: {brief.identity(thread, database)}")
    return "\n\n".join(parts) + "\n"


def _told(tx: Transaction, thread: Thread, unshown: Sequence[Message]) -> Iterator[str]:
    for message in unshown:
        if message.kind == "answer":
            asked = questions.on_thread(tx, thread.task, message.thread_id or "")[-1]
            yield f"Your question was: {asked.preview}\n{message.sender} has answered: {message.summary}"
            yield from filter(None, [message.body])
        elif message.kind == "returned":
            yield brief.what_came_back(tx, thread) or message.body or ""
            if conflicts := thread.conflict_list():
                yield f"These files conflict: {', '.join(conflicts)}"
        else:
            yield (f"From {message.sender}: " * (message.kind != "reminder")) + (message.body or "")


def refused(why: ErrorView) -> str:
    output = "".join(f"\n> {line}" for line in why["details"].get("output", "").splitlines())
    return f"Your report was not taken: {why['message']}.{output}\n{why['hint'] or ''}".strip()


def no_report(thread: Thread, denied: Sequence[str]) -> str:
    lines = ["You ended without reporting, so the task is not done."]
    if thread.refusal:
        lines.append(refused(jsontext.loads(thread.refusal)))
    if denied:
        lines.append(f"You are not allowed these, so do without them: {'; '.join(denied)}")
    return "\n".join([*lines, f"Finish the task and run `inbox done`, or `inbox fail`. {_STATUS_LINE}"])


def stalled(silence: str) -> str:
    return f"You were stopped after {silence} or more of silence. Go on, and start no command that never ends."
