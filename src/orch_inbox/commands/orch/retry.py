"""`orch retry`"""

from orch_inbox.core import states, views
from orch_inbox.core.records import Task, Thread
from orch_inbox.core.rules import controls
from orch_inbox.core.shapes import Saved
from orch_inbox.core.specs import Assignee
from orch_inbox.core.tables import runs, tasks
from orch_inbox.errors import invalid
from orch_inbox.options import switch
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Note, RunId, TaskId
from orch_inbox.typing_lite import Annotated, TypedDict

Force = Annotated[bool, switch("Also take a live task (to reassign it) or a done one (what depends on it runs again).")]
Fresh = Annotated[bool, switch("In code mode, start without the last attempt's work.")]
EveryFailed = Annotated[bool, switch("Every failed task of the run, in place of --task.")]


class RetriedAll(TypedDict):
    count: int
    attempts: list[views.AttemptView]


class Retried(Saved):
    task: views.TaskView
    attempt: views.AttemptView | None
    restarted: list[str]
    cancelled: list[str]


def retry(
    ctx: Context,
    *,
    run: RunId,
    task: TaskId | None = None,
    failed: EveryFailed = False,
    note: Note | None = None,
    to: Assignee | None = None,
    force: Force = False,
    fresh: Fresh = False,
) -> Retried | RetriedAll:
    """Give a failed, stale or parked task one more attempt, on a new thread.

    $ orch retry --run blog --task draft --note "The source moved to docs/launch.md"
    $ orch retry --run blog --failed
    """
    if failed == bool(task):
        raise invalid("give either --task or --failed", "orch retry --help")
    if failed and force:
        raise invalid("--force is for one task, and cannot go with --failed", "orch retry --help")
    if not task:
        return _retry_all(ctx, run, to, note, fresh=fresh)
    with ctx.write() as tx:
        found = tasks.require(tx, runs.require(tx, run).run_id, task)
        last = tx.get(Thread, found.thread_id) if found.thread_id else None
        before = tasks.downstream(tx, found, stop_at=["cancelled"]) if found.has_status(*states.RELEASING) else []
        attempt = controls.retry(tx, found, to, note, force=force, fresh=fresh)
        versions = {other.id: other.version for other in before}
        moved = [other for other in tx.get_all(Task, list(versions)) if other.version != versions[other.id]]
    saved: Saved = {}
    if last and last.branch:
        from orch_inbox.attempts import work

        saved = work.save_if_possible(ctx, last)
    return {
        "task": views.task(found),
        "attempt": views.attempt(attempt) if attempt else None,
        "restarted": [other.task_id for other in moved if other.status != "cancelled"][: paging.ROWS],
        "cancelled": [other.task_id for other in moved if other.status == "cancelled"][: paging.ROWS],
        **saved,
    }


def _retry_all(ctx: Context, run: str, to: str | None, note: str | None, *, fresh: bool) -> RetriedAll:
    """Each next attempt saves the work of the last when it is prepared."""
    with ctx.write() as tx:
        failed = tasks.page(tx, runs.require(tx, run).run_id, "failed")
        opened = [controls.retry(tx, task, to, note, force=False, fresh=fresh) for task in failed]
    return {"count": len(failed), "attempts": [views.attempt(thread) for thread in opened if thread][: paging.ROWS]}
