"""The leader's wait, which misses nothing, repeats nothing, and does not sleep on what cannot come."""

from orch_inbox import options
from orch_inbox.clock import span
from orch_inbox.commands import paging, recovery
from orch_inbox.commands.context import Context
from orch_inbox.commands.leader.status import overview
from orch_inbox.commands.shared_options import WAIT, AfterEvent, Limit, RunId, TaskId, Timeout
from orch_inbox.core import states
from orch_inbox.core.entities import events, questions, runs, tasks
from orch_inbox.core.records import LEADER, Question, Run, Task
from orch_inbox.core.reports import attention
from orch_inbox.core.reports.reader import Reader
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.options import Option
from orch_inbox.typing_lite import Annotated, Data, Sequence


def _event_types(value: str) -> list[str]:
    return [options.one_of(events.TYPES)(name.strip()) for name in value.split(",")]


Types = Annotated[
    Sequence[list[str]],
    Option(
        "TYPE,...",
        "The events to wait for. Default: all that a leader must act on or know of.",
        _event_types,
        many=True,
    ),
]
ReaderName = Annotated[str, Option("NAME", "Each reader is shown each event once. Default: leader.", options.name)]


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
) -> Data:
    """Wait for events that you have not been shown yet, also those from before this call.

    With --after-event it keeps no record of what it showed, and leaves nothing out.

    $ orch wait --run blog --for task_done,task_failed
    """
    with ctx.read() as tx:
        run_id = runs.require(tx, run).run_id
    unread = Reader(reader, run_id, [name for names in for_ for name in names], task, after_event)

    def look(*, last: bool = False) -> Data | None:
        if reader == LEADER:
            recovery.run_due(ctx, run_id)
        with ctx.read() as tx:
            found = runs.require(tx, run_id)
            target = tasks.require(tx, run_id, task) if task else None
            if matches := unread.unshown(tx, paging.to_read(limit)) or unread.target_reached(tx):
                rows = [(None, events.view(event) | _concerns(tx, event)) for event in matches]
                reply = paging.page("events", rows, limit, None, **overview(ctx, tx, found))
                if after_event is None:
                    upto = reply["events"][-1]["event_id"] if reply.get("more") else events.latest_id(tx, run_id)
                    ctx.once_shown(lambda tx: _mark_shown(tx, unread, upto, reply["events"]))
                return reply
            if refusal := _why_stop(tx, found, target, reader, timeout if last else None):
                refusal.details = paging.fit(overview(ctx, tx, found))
                if refusal.code != "timeout" and refusal.details["attention"]:
                    refusal.hint = attention.overview(tx, found)["attention"][0]["command"]
                raise refusal
        return None

    return ctx.wait(look, timeout) or look(last=True) or {}


def _concerns(tx: Txn, event: Data) -> Data:
    """A leader that only ever waits must still hear of them."""
    task = tasks.find(tx, event["run_id"], event["task_id"]) if event["topic"] == "task_done" else None
    concerns = task.view()["concerns"] if task and task.version == event["version"] else []
    return {"concerns": concerns} if concerns else {}


def _mark_shown(tx: Txn, unread: Reader, upto: int, shown: list[Data]) -> None:
    unread.mark(tx, upto)
    settled = [event["question_id"] for event in shown if event["type"] in ("question_answered", "question_expired")]
    questions.mark_shown(
        tx, [q.question_id for q in tx.get_all(Question, settled) if q.asked_by == unread.name == LEADER]
    )


def _why_stop(tx: Txn, run: Run, task: Task | None, reader: str, timed_out: int | None) -> OrchError | None:
    look = f"orch status --run {run.run_id}"
    if run.status != "active":
        return OrchError("run_ended", f"run {run.run_id} is {run.status}, and has no matching event left", look)
    if reader == LEADER:
        if task and task.status == "failed":
            return OrchError("needs_leader", f"task {task.task_id} has failed", look)
        if task and task.status in states.FINISHED:
            return OrchError(
                "needs_leader", f"task {task.task_id} is {task.status}, so nothing more will come of it", look
            )
        if attention.only_the_leader_can_move(tx, run):
            return OrchError("needs_leader", "nothing will happen until you act; see `attention`", look)
    if timed_out is not None:
        return OrchError("timeout", f"no matching event came in {span(timed_out)}", "Nothing is lost: wait again.")
    return None
