"""`orch wait`, which misses nothing, repeats nothing, and does not sleep on what cannot come."""

from orch_inbox import options
from orch_inbox.attempts import recovery
from orch_inbox.clock import span
from orch_inbox.core import states, views
from orch_inbox.core.kinds import EventType
from orch_inbox.core.records import LEADER, Event, Run, Task
from orch_inbox.core.reports import attention
from orch_inbox.core.reports.subscription import Subscription
from orch_inbox.core.tables import events, mail, runs, tasks
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.options import Option
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import WAIT, AfterEvent, Limit, RunId, TaskId, Timeout
from orch_inbox.typing_lite import Annotated, Sequence


def _event_types(value: str) -> list[EventType]:
    return [options.one_of(events.TYPES)(name.strip()) for name in value.split(",")]


Types = Annotated[
    Sequence[list[EventType]],
    Option(
        "TYPE,...",
        "The events to wait for. Default: all that a leader must act on or know of.",
        _event_types,
        many=True,
    ),
]
ReaderName = Annotated[str, Option("NAME", "Each reader is shown each event once. Default: leader.", options.name)]


class Happened(attention.Overview, paging.Paged):
    events: list[views.EventView]


def wait(
    ctx: Context,
    *,
    run: RunId,
    for_: Types = (),
    task: TaskId | None = None,
    after_event: AfterEvent | None = None,
    reader: ReaderName = LEADER,
    timeout: Timeout = WAIT,
    limit: Limit = paging.ROWS,
) -> Happened:
    """Wait for events that you have not been shown yet, also those from before this call.

    With --after-event it keeps no record of what it showed, and leaves nothing out.

    $ orch wait --run blog --for task_done,task_failed
    """
    with ctx.read() as tx:
        run_id = runs.require(tx, run).run_id
    unread = Subscription(reader, run_id, [name for names in for_ for name in names], task, after_event)

    def look() -> Happened | None:
        if reader == LEADER:
            recovery.run_due(ctx, run_id)
        with ctx.read() as tx:
            found = runs.require(tx, run_id)
            target = tasks.require(tx, run_id, task) if task else None
            if matches := unread.unshown(tx, paging.to_read(limit)) or unread.target_reached(tx):
                head = attention.overview(tx, found, ctx.command_line)
                rows = [(None, _with_concerns(tx, event)) for event in matches]
                reply = paging.page(
                    rows, limit, None, lambda shown, paged: Happened({**head, "events": shown, **paged})
                )
                if after_event is None:
                    _mark_once_shown(ctx, tx, unread, reply)
                return reply
            if refusal := _why_stop(tx, found, target, reader):
                if first := attention.overview(tx, found)["attention"][:1]:
                    refusal.hint = first[0]["command"]
                raise _with_overview(ctx, tx, found, refusal)
        return None

    if happened := ctx.connection.wait(look, timeout):
        return happened
    with ctx.read() as tx:
        timed_out = OrchError("timeout", f"no matching event came in {span(timeout)}", "Nothing is lost: wait again.")
        raise _with_overview(ctx, tx, runs.require(tx, run_id), timed_out)


def _with_overview(ctx: Context, tx: Transaction, run: Run, refusal: OrchError) -> OrchError:
    refusal.details = dict(paging.fit(attention.overview(tx, run, ctx.command_line)))
    return refusal


def _with_concerns(tx: Transaction, event: Event) -> views.EventView:
    """A leader that only ever waits must still hear of them."""
    view = views.event(event)
    task = tasks.find(tx, event.run_id or "", event.task_id or "") if event.topic == "task_done" else None
    if task and task.version == event.version and (concerns := task.concern_list()):
        view["concerns"] = concerns
    return view


def _mark_once_shown(ctx: Context, tx: Transaction, unread: Subscription, reply: Happened) -> None:
    shown = reply["events"]
    upto = shown[-1]["event_id"] if reply.get("more") else events.latest_id(tx, reply["run"]["run_id"])
    ctx.once_shown(lambda tx: unread.mark(tx, upto))
    settled = {e["question_id"] for e in shown if e["type"] == "question_answered" or e["type"] == "question_expired"}
    if settled and unread.name == LEADER:
        outcomes = [item for item in mail.for_agent(tx, LEADER) if item.question_id in settled]
        ctx.once_shown(lambda tx: mail.mark_shown(tx, outcomes))


def _why_stop(tx: Transaction, run: Run, task: Task | None, reader: str) -> OrchError | None:
    look = f"orch status --run {run.run_id}"
    if run.status != "active":
        return OrchError("run_ended", f"run {run.run_id} is {run.status}, and has no matching event left", look)
    if reader != LEADER:
        return None
    if task and task.status == "failed":
        return OrchError("needs_leader", f"task {task.task_id} has failed", look)
    if task and task.has_status(*states.FINISHED):
        return OrchError("needs_leader", f"task {task.task_id} is {task.status}, so nothing more will come of it", look)
    if attention.only_the_leader_can_move(tx, run):
        return OrchError("needs_leader", "nothing will happen until you act; see `attention`", look)
    return None
