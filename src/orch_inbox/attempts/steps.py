"""The straight line from a report to the end of its thread: check, save, record.

The thread's `stage` names the next step, and each step can be run again, so any process can go on where another has
died. Under a loop the worker may be in a sandbox that keeps it from .git. It then leaves those steps to the loop.
"""

import os

from orch_inbox import jsontext
from orch_inbox.attempts import claim, conditions, work
from orch_inbox.attempts.lease import Renewal
from orch_inbox.core.kinds import Stage
from orch_inbox.core.records import Thread
from orch_inbox.core.rules import claims, results
from orch_inbox.core.shapes import Report
from orch_inbox.core.tables import threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import DatabaseError, ErrorView, OrchError, SentBack
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import WAIT
from orch_inbox.typing_lite import Callable


def see_through(ctx: Context, thread: Thread, report: Report) -> None:
    """Put a report on its way, and stay until the thread has ended. Raises if the report is sent back."""
    thread = claim.ready(ctx, thread)
    with Renewal(ctx, thread):
        thread = _submit(ctx, thread, report)
        submitted = thread.report
        while thread.live:
            if thread.refusal:
                refusal: ErrorView = jsontext.loads(thread.refusal)
                raise SentBack(refusal["code"], refusal["message"], refusal["hint"], **refusal["details"])
            if thread.report != submitted:
                raise OrchError(
                    "wrong_state", f"a later report on thread {thread.thread_id} has taken this one's place"
                )
            thread = _await_the_loop(ctx, thread) if _is_left_to_the_loop(ctx, thread) else take_step(ctx, thread)


def is_for_the_loop(thread: Thread) -> bool:
    return thread.live and thread.stage == "saving" and bool(thread.branch)


def take_step(ctx: Context, thread: Thread) -> Thread:
    """Do what the thread's stage names, and return the thread as it is then."""
    try:
        return _STEPS[thread.stage](ctx, thread)
    except DatabaseError:
        raise
    except OrchError as error:
        refusal = error
    except OSError as error:
        refusal = OrchError("storage", f"{error.filename or 'the system refused'}: {error.strerror}")

    def send_back(tx: Transaction, latest: Thread) -> None:
        latest.stage, latest.report, latest.refusal = "working", None, jsontext.dumps(refusal.view())

    return _conclude_step(ctx, thread, send_back)


def _check(ctx: Context, thread: Thread) -> Thread:
    conditions.require(ctx, thread)
    return _go_on(ctx, thread, "saving") if thread.branch else _record(ctx, thread, [])


def _save(ctx: Context, thread: Thread) -> Thread:
    report = thread.pending_report()
    if report["outcome"] == "failed":
        work.save_if_possible(ctx, thread, report["summary"])
        return _record(ctx, thread, [])
    if not os.path.isdir(thread.folder or ""):
        raise OrchError("storage", f"its worktree {thread.folder} is gone")
    left_out = work.save(ctx, thread, report["summary"]).get("left_out")
    concerns = [f"Left out of the commit: {', '.join(left_out)}"] if left_out else []
    # A binary file has no markers to hold `done` back.
    if thread.conflicts and (
        kept := work.worktree_of(ctx, thread).unchanged(thread.conflict_list(), thread.start_commit or "")
    ):
        concerns.append(f"Only one side of the conflict was kept in: {', '.join(kept)}")
    return _record(ctx, thread, concerns)


_STEPS: dict[Stage, Callable[[Context, Thread], Thread]] = {"checking": _check, "saving": _save}


def _record(ctx: Context, thread: Thread, concerns: list[str]) -> Thread:
    def record(tx: Transaction, latest: Thread) -> None:
        results.require_open(latest, latest.holder, report := latest.pending_report())
        results.record(tx, latest, report, concerns)

    return _conclude_step(ctx, thread, record)


def _go_on(ctx: Context, thread: Thread, stage: Stage) -> Thread:
    def move(tx: Transaction, latest: Thread) -> None:
        latest.stage = stage

    return _conclude_step(ctx, thread, move)


def _conclude_step(ctx: Context, thread: Thread, change: Callable[[Transaction, Thread], None]) -> Thread:
    """Make a step's change, unless someone else has moved the thread on meanwhile."""
    with ctx.write(thread.holder) as tx:
        latest = threads.latest(tx, thread)
        if _is_unmoved(latest, thread):
            change(tx, latest)
            tx.save(latest)
    return latest


def _is_unmoved(latest: Thread, thread: Thread) -> bool:
    return latest.live and (latest.stage, latest.report) == (thread.stage, thread.report)


def _submit(ctx: Context, thread: Thread, report: Report) -> Thread:
    with ctx.write(thread.holder) as tx:
        if (thread := threads.latest(tx, thread)).live:
            thread.stage = "checking" if report["outcome"] == "done" else "saving"
            thread.report, thread.refusal = jsontext.dumps(report), None
            claims.touch(tx, thread)
    return thread


def _is_left_to_the_loop(ctx: Context, thread: Thread) -> bool:
    if ctx.caller.keeper == "loop" or not is_for_the_loop(thread):
        return False
    with ctx.read() as tx:
        return thread.is_under_a_loop(tx.now)


def _await_the_loop(ctx: Context, thread: Thread) -> Thread:
    def look() -> Thread | None:
        with ctx.read() as tx:
            latest = threads.latest(tx, thread)
            return None if _is_unmoved(latest, thread) and latest.is_under_a_loop(tx.now) else latest

    if moved := ctx.connection.wait(look, WAIT):
        return moved
    raise OrchError("timeout", "the result is handed in, but the loop has not committed it yet", "Run this again.")
