"""Finding work, taking it, and reading what it is."""

from orch_inbox import jsontext, options
from orch_inbox.clock import span
from orch_inbox.commands import paging
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import WAIT, Agent, Cursor, Limit, Roles, RunId, ThreadId, Timeout
from orch_inbox.core.entities import messages, questions, threads
from orch_inbox.core.entities.threads import Queue
from orch_inbox.core.lifecycle import flow, holding
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.reports import brief
from orch_inbox.core.txn import Txn
from orch_inbox.errors import ConnectionLost, OrchError
from orch_inbox.options import Option, switch
from orch_inbox.typing_lite import Annotated, Callable, Data

# These two do not fall back on the environment, which describes the thread that a worker already has.
ThreadToClaim = Annotated[str, Option("THREAD", "The thread to take. Default: the next one.", options.name)]
RunToClaimIn = Annotated[str, Option("RUN", "Only take work from this run.", options.name)]
Checkout = Annotated[str, Option("DIR", "Your own checkout, in place of the run's workspace.", options.folder)]
WaitForWork = Annotated[bool, switch("Wait until there is a thread to claim.")]
Lease = Annotated[
    int, Option("DURATION", "How long you may stay silent before the task is stale. Default: 30m.", options.duration)
]


def fetch(
    ctx: Context,
    *,
    agent: Agent,
    role: Roles = (),
    run: RunId | None = None,
    wait: WaitForWork = False,
    timeout: Timeout = WAIT,
    limit: Limit = paging.ROWS,
    cursor: Cursor = 0,
) -> Data:
    """List the threads that you hold, then those that you may claim. It changes nothing.

    $ inbox fetch --agent writer
    """

    def look() -> Data | None:
        with ctx.read() as tx:
            queue = queue_for(tx, agent, role, run)
            if wait and not holding.next_to_claim(tx, queue):
                return _give_up_if_over(tx, run)
            held = [thread for thread in threads.held_by(tx, agent) if queue.run_id in (None, thread.run_id)]
            found = (held + queue.head(tx, cursor + paging.to_read(limit)))[cursor:]
            rows = [(i, thread.row_view()) for i, thread in enumerate(found, cursor + 1)]
            return paging.page("threads", rows, limit, len(held) + queue.length(tx))

    return ctx.wait(look, timeout) or _nothing_came(ctx, agent, run, timeout)


def claim(
    ctx: Context,
    *,
    agent: Agent,
    thread: ThreadToClaim | None = None,
    role: Roles = (),
    run: RunToClaimIn | None = None,
    wait: WaitForWork = False,
    timeout: Timeout = WAIT,
    lease: Lease | None = None,
    workspace: Checkout | None = None,
) -> Data:
    """Take a thread, and get its brief: all that you need to do the task.

    $ inbox claim --agent writer --wait
    """

    ctx.workspace = workspace

    def choose(tx: Txn) -> tuple[Thread | None, Queue]:
        queue = queue_for(tx, agent, role, run)
        return threads.require(tx, thread) if thread else holding.next_to_claim(tx, queue), queue

    def look() -> Data | None:
        while True:
            if wait and not thread:  # idle waiters must not queue for the write lock
                with ctx.read() as tx:
                    if not holding.next_to_claim(tx, queue_for(tx, agent, role, run)):
                        return _give_up_if_over(tx, run)
            taken, reply = take_one(
                ctx, choose, lease, lambda tx, taken: None if taken.folder else _claimed(ctx, tx, taken)
            )
            if reply or not taken:
                return reply
            taken = ready_folder(ctx, taken)
            if taken.live or thread:
                holding.require_holder(taken, agent)
                with ctx.read() as tx:
                    return _claimed(ctx, tx, taken)

    return ctx.wait(look, timeout if wait else 0) or _nothing_came(ctx, agent, run, timeout if wait else None)


def queue_for(tx: Txn, agent: str, roles: Roles, run: str | None) -> Queue:
    """A worker may start before its run exists."""
    found = tx.find(Run, run) if run else None
    return Queue(agent, roles, found.run_id if found else run)


def take_one(
    ctx: Context,
    choose: Callable[[Txn], tuple[Thread | None, Queue]],
    lease: int | None,
    then: Callable[[Txn, Thread], Data | None] = lambda tx, thread: None,
    *,
    loop: bool = False,
) -> tuple[Thread | None, Data | None]:
    """Claim the thread that `choose` picks, and call `then` in the same transaction."""
    reachable = set()
    while True:
        with ctx.write() as tx:
            thread, queue = choose(tx)
            if not thread:
                return None, None
            tx.actor, is_new = queue.agent, thread.status == "pending"
            if has_code := tx.get(Run, thread.run_id).has_code:
                from orch_inbox.commands import folders
            if not (is_new and has_code and (ctx.workspace or ctx.db.is_remote)) or thread.thread_id in reachable:
                holding.claim(tx, thread, queue, lease, loop=loop)
                if is_new and ctx.workspace:
                    tx.update(thread, checkout=ctx.workspace)
                if is_new and has_code:
                    folders.assign(ctx, tx, thread)
                return thread, then(tx, thread)
        folders.require_reachable(ctx, thread)
        reachable.add(thread.thread_id)


def ready_folder(ctx: Context, thread: Thread) -> Thread:
    """Prepare the folder, or finish what a killed claim began. If that fails, so does the attempt."""
    if not (thread.live and thread.folder and not thread.start_commit):
        return thread
    from orch_inbox.commands import folders

    try:
        return folders.prepare(ctx, thread)
    except ConnectionLost:
        raise
    except (OrchError, OSError) as error:
        with ctx.write(thread.claimed_by) as tx:
            thread = threads.require(tx, thread.thread_id)
            if thread.live:
                flow.fail_attempt(tx, thread, "prepare_failed", f"Its folder could not be prepared: {error}")
        return thread


def _claimed(ctx: Context, tx: Txn, thread: Thread) -> Data:
    others = [other for other in threads.held_by(tx, thread.claimed_by or "") if other.thread_id != thread.thread_id]
    mark_shown(ctx, tx, thread)
    return {**describe(ctx, tx, thread), "holding": [other.row_view() for other in others[:10]]}


def describe(ctx: Context, tx: Txn, thread: Thread) -> Data:
    conflicts = ""
    if thread.conflicts:
        files = ", ".join(f"`{name}`" for name in jsontext.loads(thread.conflicts))
        conflicts = f"The work that this builds on conflicts in {files}."
        if thread.branch:
            conflicts += (
                " Resolve that merge conflict first: edit each file so that it keeps what both sides intend,"
                " with no conflict markers. You need not run git."
            )
    run, opening = tx.get(Run, thread.run_id), ""
    if run.pipeline:
        from orch_inbox.pipeline import briefing

        opening = briefing.opening(tx, run, thread)
    return {
        "thread": thread.view(),
        "brief": brief.write(tx, thread, ctx.database, opening, conflicts, may_ask=not opening),
        "workspace": {"path": thread.place(run), "branch": thread.branch},
    }


def mark_shown(ctx: Context, tx: Txn, thread: Thread) -> list[Data]:
    """The messages that the holder has not seen. Once the reply is out they count as seen, with any answer."""
    new = messages.unshown(tx, thread)
    if new:
        answered = [q.question_id for q in questions.of_task(tx, thread.task) if q.status == "answered" and not q.shown]
        ctx.once_shown(lambda tx: messages.mark_shown(tx, thread, new[-1]))
        ctx.once_shown(lambda tx: questions.mark_shown(tx, answered))
    return [message.view() for message in new]


def _give_up_if_over(tx: Txn, run_id: str | None) -> Data | None:
    """A failed run may be retried, so only one that is done or cancelled ends a worker's wait."""
    if run_id and (run := tx.find(Run, run_id)) and run.status in ("done", "cancelled"):
        raise OrchError("run_ended", f"run {run.run_id} is {run.status}; there is no more work in it", run=run.view())
    return None


def _nothing_came(ctx: Context, agent: str, run_id: str | None, waited: int | None) -> Data:
    with ctx.read() as tx:
        held = [thread.row_view() for thread in threads.held_by(tx, agent)[:10]]
        missing = f" (there is no run {run_id} yet)" if run_id and not tx.find(Run, run_id) else ""
    hint = f"inbox show --thread {held[0]['thread_id']}" if held else None
    if waited is None:
        again = f"inbox claim --agent {agent} --wait" + (f" --run {run_id}" if run_id else "")
        raise OrchError("no_work", f"there is no thread for {agent} to claim{missing}", hint or again, holding=held)
    message = f"no thread for {agent} came in {span(waited)}{missing}"
    raise OrchError("timeout", message, hint or "Nothing is lost: wait again.", holding=held)


def show(ctx: Context, *, thread: ThreadId) -> Data:
    """Show a thread whole: its brief, its messages and its result.

    $ inbox show --thread THREAD
    """
    with ctx.read() as tx:
        found = threads.require(tx, thread)
    found = ready_folder(ctx, found)
    with ctx.read() as tx:
        found = threads.require(tx, found.thread_id)
        reply = describe(ctx, tx, found)
        reply["messages"] = [message.view() for message in messages.of_thread(tx, found.thread_id)]
        reply["questions"] = [q.view() for q in questions.of_task(tx, found.task) if q.thread_id == found.thread_id]
    for message in reply["messages"]:
        if message["kind"] == "result":
            reply["thread"]["summary"] = message["summary"]
    return reply
