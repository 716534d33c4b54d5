"""The commands that wait for something to land, and land it themselves if nobody else does."""

import time

from orch_inbox.attempts import finish, steps
from orch_inbox.clock import FOREVER, SECOND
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
    landing = _until_settled(ctx, run, landing, thread.checkout, timeout)
    with ctx.read() as tx:
        thread = threads.latest(tx, thread)
    if thread.live and not thread.is_handed_in:
        steps.tell_why_it_came_back(ctx, thread)
    with ctx.read() as tx:
        reply = finish.describe_how_it_went(tx, threads.latest(tx, thread))
        if landing.status == "held":
            reply["stuck"] = tx.get(Run, run.run_id).stuck
        elif reviewed and landing.status in landings.DUE:
            reply["handed_in"] = True
    return reply


def cancel_with_its_work(ctx: Context, task: Task, note: str | None) -> list[Task]:
    """Cancel a task and its dependents, done or not. What they have landed is reverted through the queue."""
    with ctx.write() as tx:
        run, task = tx.get(Run, task.run_id), tx.get(Task, task.id)
        doomed = controls.with_dependents(tx, task)
        if not landings.on_the_tip(tx, doomed):
            return controls.cancel_with_its_work(tx, task, note)
        landing = rules.ask_to_revert(tx, task, note)
    try:
        landing = _until_settled(ctx, run, landing, None, FOREVER)
    except KeyboardInterrupt:
        with ctx.write() as tx:
            if (landing := tx.get(Landing, landing.landing_id)).has_status("waiting", "checking"):
                landings.move(tx, [landing], "withdrawn")
        raise
    if landing.status == "withdrawn":
        raise OrchError("interrupted", "nothing was cancelled: another call for the same revert was stopped")
    if landing.status == "returned":
        why = landing.why_returned()
        undo = f"--task undo-{task.task_id[:59]} --body 'Undo the work of task {task.task_id}'"
        hint = f"orch task add --run {run.run_id} {undo} --dispatch"
        raise OrchError(why["code"], f"nothing was cancelled: {why['message']}", hint, **why["details"])
    with ctx.read() as tx:
        return tx.get_all(Task, [other.id for other in doomed])


def _until_settled(ctx: Context, run: Run, landing: Landing, checkout: str | None, timeout: int) -> Landing:
    """A check that this process has begun is seen through, also past the timeout."""
    repository, deadline = turn.repository_for(ctx, run, checkout), time.monotonic() + timeout / SECOND

    def settled() -> Landing | None:
        with ctx.read() as tx:
            latest = tx.get(Landing, landing.landing_id)
        return None if latest.status in landings.DUE else latest

    looks = 0

    def look() -> Landing | None:
        nonlocal looks
        looks += 1
        if not settled() and repository and (looks == 1 or time.monotonic() < deadline):
            queue.land(ctx, run, repository, deadline=deadline)
        return settled()

    return ctx.connection.wait(look, timeout, every=turn.LOOK_EVERY) or landing
