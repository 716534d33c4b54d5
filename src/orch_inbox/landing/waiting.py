"""The commands that wait for something to land, and land it themselves if nobody else does."""

from orch_inbox.attempts import finish, steps
from orch_inbox.clock import FOREVER
from orch_inbox.core.records import Landing, Question, Run, Task, Thread
from orch_inbox.core.rules import controls
from orch_inbox.core.rules import landing as rules
from orch_inbox.core.tables import landings, threads
from orch_inbox.errors import OrchError
from orch_inbox.landing import queue, turn
from orch_inbox.runtime.context import Context


def after_done(ctx: Context, reply: finish.Finished, timeout: int) -> finish.Finished:
    """Wait for the thread's result to land. The `done` of a reviewer lands what it has approved."""
    with ctx.read() as tx:
        thread = tx.get(Thread, reply["thread"]["thread_id"])
        run, is_under_a_loop = tx.get(Run, thread.run_id), thread.is_under_a_loop(tx.now)
        reviewed = thread.author and tx.get(Question, tx.get(Task, thread.task).verdict_for).thread_id
        landing = landings.of_thread(tx, tx.get(Thread, reviewed) if reviewed else thread)
    if is_under_a_loop or not (landing and timeout):
        return reply
    _until_settled(ctx, run, landing, thread.checkout, timeout)
    with ctx.read() as tx:
        thread = threads.latest(tx, thread)
    if thread.live and not thread.is_handed_in:
        steps.tell_why_it_came_back(ctx, thread)
    with ctx.read() as tx:
        return finish.describe_how_it_went(tx, threads.latest(tx, thread))


def cancel_with_its_work(ctx: Context, task: Task, note: str | None) -> list[Task]:
    """Cancel a task and its dependents, done or not. What they have landed is reverted through the queue."""
    with ctx.write() as tx:
        run, task = tx.get(Run, task.run_id), tx.get(Task, task.id)
        doomed = controls.with_dependents(tx, task)
        if not landings.on_the_tip(tx, doomed):
            return controls.cancel_with_its_work(tx, task, note)
        landing = rules.ask_to_revert(tx, task, note)
    if (landing := _until_settled(ctx, run, landing, None, FOREVER)).status == "returned":
        why = landing.why_returned()
        undo = f"--task undo-{task.task_id[:59]} --body 'Undo the work of task {task.task_id}'"
        hint = f"orch task add --run {run.run_id} {undo} --dispatch"
        raise OrchError(why["code"], f"nothing was cancelled: {why['message']}", hint, **why["details"])
    with ctx.read() as tx:
        return tx.get_all(Task, [other.id for other in doomed])


def _until_settled(ctx: Context, run: Run, landing: Landing, checkout: str | None, timeout: int) -> Landing:
    """A landing that this process has begun is seen through, however long the checks take."""
    repository = turn.repository_for(ctx, run, checkout)

    def settled() -> Landing | None:
        with ctx.read() as tx:
            latest = tx.get(Landing, landing.landing_id)
        return None if latest.status in landings.DUE else latest

    def look() -> Landing | None:
        return settled() or (settled() if repository and queue.land(ctx, run, repository) else None)

    return ctx.connection.wait(look, timeout, every=turn.LOOK_EVERY) or landing
