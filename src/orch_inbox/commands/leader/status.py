"""Looking at a run: its state now, what changed, and what happened."""

from orch_inbox.commands import paging, recovery
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import AfterEvent, Cursor, Limit, RunId
from orch_inbox.core import states
from orch_inbox.core.entities import events, runs
from orch_inbox.core.records import Run, Task
from orch_inbox.core.reports import attention
from orch_inbox.core.txn import Txn
from orch_inbox.options import Option
from orch_inbox.typing_lite import Annotated, Data

Status = Annotated[str, Option("STATUS", "Only the tasks in this state.", choices=tuple(states.TASK))]


def overview(ctx: Context, tx: Txn, run: Run) -> Data:
    found = attention.overview(tx, run)
    for item in found["attention"]:
        item["command"] = ctx.command_line(item["command"])
    return found


def status(
    ctx: Context,
    *,
    run: RunId | None = None,
    status: Status | None = None,
    limit: Limit = paging.ROWS,
    cursor: Cursor = 0,
) -> Data:
    """Show a run's tasks and what needs you. Without --run, the newest run.

    $ orch status --run blog
    """
    with ctx.read() as tx:
        found = runs.named_or_newest(tx, run)
        head = overview(ctx, tx, found)
        only = f"AND status = '{status}'" if status else ""
        listed = tx.all(
            Task, f"run_id = ? {only} AND id > ? ORDER BY id LIMIT ?", found.run_id, cursor, paging.to_read(limit)
        )
    total = head["counts"][status] if status else sum(head["counts"].values())
    return paging.page("tasks", [(task.id, task.view()) for task in listed], limit, total, **head)


def reconcile(ctx: Context, *, run: RunId, limit: Limit = paging.ROWS, cursor: Cursor = 0) -> Data:
    """List the tasks whose status has changed since the last reconcile, and what needs you.

    $ orch reconcile --run blog
    """
    differing = "run_id = ? AND status <> reconciled"
    with ctx.read() as tx:
        run_id = runs.require(tx, run).run_id
    recovery.run_due(ctx, run_id)
    with ctx.read() as tx:
        found = runs.require(tx, run_id)
        changed = tx.all(
            Task, f"{differing} AND id > ? ORDER BY id LIMIT ?", found.run_id, cursor, paging.to_read(limit)
        )
        total = tx.value(f"SELECT COUNT(*) FROM tasks WHERE {differing}", found.run_id)
        head = overview(ctx, tx, found)
    rows = [(task.id, task.view() | {"previous_status": task.reconciled or None}) for task in changed]
    reply = paging.page("changed", rows, limit, total, **head)
    if shown := [(task.status, task.id) for task in changed[: len(reply["changed"])]]:
        ctx.once_shown(lambda tx: tx.store.change("UPDATE tasks SET reconciled = ? WHERE id = ?", shown))
    return reply


def events_(
    ctx: Context, *, run: RunId, after_event: AfterEvent = 0, limit: Limit = paging.ROWS, cursor: Cursor = 0
) -> Data:
    """List what happened in a run, oldest first.

    $ orch events --run blog
    """
    with ctx.read() as tx:
        found = runs.require(tx, run)
        first = events.after(tx, found.run_id, after_event, 1)
        listed = events.after(tx, found.run_id, max(after_event, cursor), paging.to_read(limit))
    total = found.event_count - first[0]["ordinal"] + 1 if first else 0
    return paging.page("events", [(event["event_id"], events.view(event)) for event in listed], limit, total)
