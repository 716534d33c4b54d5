"""`orch logs`"""

import os

from orch_inbox import jsontext, options
from orch_inbox.attempts import logs
from orch_inbox.clock import FOREVER
from orch_inbox.core import states
from orch_inbox.core.records import Task, Thread
from orch_inbox.core.tables import runs, tasks, threads
from orch_inbox.errors import OrchError
from orch_inbox.options import Option, switch
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import RunId, TaskId
from orch_inbox.text import MIB
from orch_inbox.typing_lite import Annotated, TypedDict

Follow = Annotated[bool, switch("Go on until the task has ended, through its later attempts too.")]
Attempt = Annotated[int, Option("N", "That attempt. Default: the latest that has a log.", options.whole_number(1))]
Last = Annotated[int, Option("N", "The last lines to show; 0 is all. Default: 200.", options.whole_number(0))]
_LAST, _ROOM, _WHOLE = 200, 25_000, 64 * MIB


class Logged(TypedDict):
    task_id: str
    attempt_no: int
    log: str
    lines: list[str]
    more: bool


def logs_(
    ctx: Context,
    *,
    run: RunId,
    task: TaskId,
    attempt: Attempt | None = None,
    follow: Follow = False,
    limit: Last = _LAST,
) -> Logged | None:
    """Show what the agent of a task said and ran under a loop, whichever client it was.

    $ orch logs --run shop --task api
    """
    with ctx.read() as tx:
        found = tasks.require(tx, runs.require(tx, run).run_id, task)
    if follow:
        _follow(ctx, found, attempt)
        if ctx.terminal.replied:
            return None
    if not (thread := _latest_with_a_log(ctx, found, attempt)):
        message = f"task {task} has no log here: a loop writes one, on the machine where it runs"
        raise OrchError("not_found", message, f"orch task show --run {found.run_id} --task {task}")
    lines, _ = logs.read(ctx, thread.log or "", 0, MIB if limit == _LAST else _WHOLE, is_growing=False)
    shown = lines[-limit:]
    while limit == _LAST and ctx.terminal.json and len(jsontext.dumps(shown)) > _ROOM:
        shown = shown[len(shown) // 4 + 1 :]
    more = len(shown) < len(lines) or (limit == _LAST and os.path.getsize(thread.log or "") > MIB)
    return {"task_id": task, "attempt_no": thread.attempt_no, "log": thread.log or "", "lines": shown, "more": more}


def _latest_with_a_log(ctx: Context, task: Task, attempt: int | None) -> Thread | None:
    with ctx.read() as tx:
        attempts = [thread for thread in threads.of_task(tx, task.id) if attempt in (None, thread.attempt_no)]
    return next((thread for thread in reversed(attempts) if os.path.isfile(thread.log or "")), None)


def _follow(ctx: Context, task: Task, attempt: int | None) -> None:
    """People get each line as it comes. JSON is one reply, at the end."""
    shown_to: dict[str, int] = {}

    def look() -> bool | None:
        with ctx.read() as tx:
            status, now = tx.get(Task, task.id).status, tx.now
        thread = _latest_with_a_log(ctx, task, attempt)
        has_ended = status in (*states.FINISHED, "failed") or bool(attempt and thread and not thread.live)
        is_over = has_ended and not (thread and thread.is_under_a_loop(now) and thread.folder)
        if thread and not ctx.terminal.json:
            ctx.terminal.replied = True
            shown_to.setdefault(thread.log or "", 0)
            for path, start in shown_to.items():
                lines, shown_to[path] = logs.read(ctx, path, start, MIB, is_growing=not is_over)
                ctx.terminal.display.lines(lines)
        return is_over or None

    try:
        ctx.connection.wait(look, FOREVER, every=0.2)
    except KeyboardInterrupt:
        if not ctx.terminal.replied:
            raise
