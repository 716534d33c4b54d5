"""Dispatching, retrying, skipping and cancelling tasks, and writing to their holders."""

from orch_inbox.commands import paging
from orch_inbox.commands.context import Context
from orch_inbox.commands.leader.tasks import allow_mode
from orch_inbox.commands.shared_options import Confirm, Limit, Note, RunId, Said, TaskId
from orch_inbox.core.entities import messages, runs, tasks, threads
from orch_inbox.core.lifecycle import steering
from orch_inbox.core.records import HOLDER, Task, Thread
from orch_inbox.core.specs import Assignee, Mode
from orch_inbox.options import switch
from orch_inbox.text import clip
from orch_inbox.typing_lite import Annotated, Data

Force = Annotated[bool, switch("Also take a live task (to reassign it) or a done one (what depends on it runs again).")]
Fresh = Annotated[bool, switch("In code mode, start without the last attempt's work.")]


def dispatch(
    ctx: Context,
    *,
    run: RunId,
    task: TaskId | None = None,
    to: Assignee | None = None,
    execution_mode: Mode | None = None,
    note: Note | None = None,
    limit: Limit = paging.ROWS,
) -> Data:
    """Send out a ready task, or without --task all that are ready.

    $ orch dispatch --run blog --task draft --to writer
    """
    allow_mode(ctx, run, execution_mode)
    with ctx.write() as tx:
        run_id = runs.require(tx, run).run_id
        if task:
            found = tasks.require(tx, run_id, task)
            attempt = steering.dispatch_one(tx, found, to, execution_mode, note).attempt_view()
            return {"task": found.view(), "attempt": attempt, "attempts": [attempt]}
        ready = tx.all(Task, "run_id = ? AND status = 'ready' ORDER BY id", run_id)
        opened = steering.dispatch(tx, ready, to, execution_mode, note)
    rows = [(None, thread.attempt_view()) for thread in opened[: paging.to_read(limit)]]
    return paging.page("attempts", rows, limit, len(opened))


def retry(
    ctx: Context,
    *,
    run: RunId,
    task: TaskId,
    note: Note | None = None,
    to: Assignee | None = None,
    force: Force = False,
    fresh: Fresh = False,
) -> Data:
    """Give a failed, stale or parked task one more attempt, on a new thread.

    $ orch retry --run blog --task draft --note "The source moved to docs/launch.md"
    """
    with ctx.write() as tx:
        found = tasks.require(tx, runs.require(tx, run).run_id, task)
        last = tx.get(Thread, found.thread_id) if found.thread_id else None
        attempt = steering.retry(tx, found, to, note, force=force, fresh=fresh)
    reply = {"task": found.view(), "attempt": attempt and attempt.attempt_view()}
    if last and last.branch:
        from orch_inbox.commands import folders

        reply |= folders.save_if_possible(ctx, last)
    return reply


def skip(ctx: Context, *, run: RunId, task: TaskId, note: Note | None = None, confirm: Confirm = False) -> Data:
    """Finish a task without doing it, so that what depends on it can start.

    $ orch task skip --run blog --task draft --note "Already written"
    """
    with ctx.write() as tx:
        found = tasks.require(tx, runs.require(tx, run).run_id, task)
        steering.skip(tx, found, note, confirmed=confirm)
    return {"task": found.view()}


def cancel(
    ctx: Context, *, run: RunId, task: TaskId | None = None, note: Note | None = None, limit: Limit = paging.ROWS
) -> Data:
    """Cancel a task and what depends on it, or without --task the whole run.

    $ orch cancel --run blog --task draft --note "No longer needed"
    """
    with ctx.write() as tx:
        found = runs.require(tx, run)
        if task:
            cancelled = steering.cancel_task(tx, tasks.require(tx, found.run_id, task), note)
        else:
            cancelled = steering.cancel_run(tx, found, note)
    rows = [(None, each.view()) for each in cancelled[: paging.to_read(limit)]]
    return paging.page("cancelled", rows, limit, len(cancelled))


def send(ctx: Context, *, run: RunId, task: TaskId, body: Said) -> Data:
    """Write to whoever holds a task, or will.

    $ orch send --run blog --task draft --body "Keep it under 500 words"
    """
    with ctx.write() as tx:
        found = tasks.require(tx, runs.require(tx, run).run_id, task)
        if thread := threads.live(tx, found):
            message = messages.send(tx, thread, HOLDER, body)
        elif found.status in ("waiting", "ready", "blocked", "parked"):
            message = messages.add(tx, found, "message", HOLDER, body=body)
        else:
            raise steering.wrong_state(found, "nobody would read the message")
    return {"message": message.view() | {"body": clip(body)}}
