"""`inbox show`"""

from orch_inbox.attempts import claim, mailbox
from orch_inbox.core import views
from orch_inbox.core.tables import messages, questions, threads
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import ThreadId


class Conversation(mailbox.Briefing):
    messages: list[views.MessageView]
    questions: list[views.QuestionView]


def show(ctx: Context, *, thread: ThreadId) -> Conversation:
    """Show a thread whole: its brief, its messages and its result.

    $ inbox show --thread THREAD
    """
    with ctx.read() as tx:
        found = threads.require(tx, thread)
    claim.ready(ctx, found)
    with ctx.read() as tx:
        found = threads.latest(tx, found)
        said = messages.of_thread(tx, found.thread_id)
        return {
            **mailbox.briefing(ctx, tx, found),
            "thread": views.whole_thread(found, said),
            "messages": [views.message(message) for message in said],
            "questions": [views.question(asked) for asked in questions.on_thread(tx, found.task, found.thread_id)],
        }
