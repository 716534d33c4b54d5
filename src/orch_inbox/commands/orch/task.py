"""`orch task`"""

from orch_inbox.attempts import base
from orch_inbox.core import views
from orch_inbox.core.kinds import Mode
from orch_inbox.core.records import Thread
from orch_inbox.core.rules import edits
from orch_inbox.core.specs import TaskSpec
from orch_inbox.core.tables import messages, questions, runs, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.options import Option
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Confirm, Note, RunId, TaskId
from orch_inbox.typing_lite import Annotated, NotRequired, Sequence, TypedDict, Unpack, cast

Clear = Annotated[
    Sequence[str], Option("KEY", "Unset this, as in --clear after.", choices=tuple(TaskSpec.__annotations__), many=True)
]


class OneTask(TypedDict):
    task: views.TaskView


class WholeTask(views.TaskView):
    """With each other key of its spec that is set."""

    body: str | None
    after: list[str]
    execution_mode: Mode
    time_limit: NotRequired[float]
    check_timeout: NotRequired[float]


class WholeAttempt(views.ThreadView):
    workspace: NotRequired[views.WorkspaceView]
    messages: list[views.MessageView]


class History(TypedDict):
    task: WholeTask
    attempts: list[WholeAttempt]
    questions: list[views.QuestionView]


def add(ctx: Context, *, run: RunId, task: TaskId, **spec: Unpack[TaskSpec]) -> OneTask:
    """Add a task to a run.

    $ orch task add --run blog --task edit --body "Tighten the draft" --after draft --to editor --dispatch
    """
    base.allow_mode(ctx, run, spec.get("execution_mode"))
    with ctx.write() as tx:
        return {"task": views.task(edits.add(tx, runs.require(tx, run), task, spec))}


def edit(
    ctx: Context, *, run: RunId, task: TaskId, clear: Clear = (), confirm: Confirm = False, **spec: Unpack[TaskSpec]
) -> OneTask:
    """Change a task that has no live attempt. What you give replaces what it had; the rest stays.

    $ orch task edit --run blog --task draft --priority 5
    """
    base.allow_mode(ctx, run, spec.get("execution_mode"))
    with ctx.write() as tx:
        found = runs.require(tx, run)
        edited = tasks.require(tx, found.run_id, task)
        edits.edit(tx, found, edited, spec, clear, confirmed=confirm)
    return {"task": views.task(edited)}


def skip(ctx: Context, *, run: RunId, task: TaskId, note: Note | None = None, confirm: Confirm = False) -> OneTask:
    """Finish a task without doing it, so that what depends on it can start.

    $ orch task skip --run blog --task draft --note "Already written"
    """
    from orch_inbox.core.rules import controls

    with ctx.write() as tx:
        found = tasks.require(tx, runs.require(tx, run).run_id, task)
        controls.skip(tx, found, note, confirmed=confirm)
    return {"task": views.task(found)}


def show(ctx: Context, *, run: RunId, task: TaskId) -> History:
    """Show a task whole: what it asks, and each attempt with its messages and result.

    $ orch task show --run blog --task draft
    """
    with ctx.read() as tx:
        found = tasks.require(tx, runs.require(tx, run).run_id, task)
        spec = tasks.spec(tx, found.id)
        attempts = [_attempt(tx, thread) for thread in threads.of_task(tx, found.id)]
        asked = [views.question(question) for question in questions.of_task(tx, found.id)]
    whole = cast(WholeTask, {"body": None, "after": [], **views.task(found), **spec})
    whole["execution_mode"] = found.execution_mode
    if found.time_limit:
        whole["time_limit"] = found.time_limit / 1000
    if "check_timeout" in whole:
        whole["check_timeout"] /= 1000
    denied = found.status == "failed" and found.gate_due
    if attempts and found.has_status("done", "failed") and not denied:  # it ended as its last attempt did
        whole["summary"] = attempts[-1]["summary"]
    return {"task": whole, "attempts": attempts, "questions": asked}


def _attempt(tx: Transaction, thread: Thread) -> WholeAttempt:
    said = messages.of_thread(tx, thread.thread_id)
    attempt = cast(WholeAttempt, views.whole_thread(thread, said))
    attempt["messages"] = [views.message(each) for each in said]
    if thread.folder:
        attempt["workspace"] = {"path": thread.folder, "branch": thread.branch}
    return attempt
