"""`orch send`"""

from orch_inbox.core import views
from orch_inbox.core.rules import controls
from orch_inbox.core.tables import messages, runs, tasks, threads
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import RunId, Said, TaskId


def send(ctx: Context, *, run: RunId, task: TaskId, body: Said) -> views.Sent:
    """Write to whoever holds a task, or will.

    $ orch send --run blog --task draft --body "Keep it under 500 words"
    """
    with ctx.write() as tx:
        found = tasks.require(tx, runs.require(tx, run).run_id, task)
        if thread := threads.live(tx, found):
            message = messages.send(tx, thread, "holder", body, must_be_read=True)
        elif found.has_status("waiting", "ready", "blocked", "parked"):
            message = messages.add(tx, found, "message", "holder", body=body)
        else:
            raise controls.wrong_state(found, "nobody would read the message")
    return views.sent(message)
