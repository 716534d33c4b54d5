"""Moving a thread from one step of finishing to the next."""

from orch_inbox import jsontext
from orch_inbox.core.kinds import Stage
from orch_inbox.core.records import Thread
from orch_inbox.core.rules import claims, handover, results
from orch_inbox.core.shapes import Handover, Saved, Submission
from orch_inbox.core.tables import threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Callable


def begin(ctx: Context, thread: Thread, submitted: Submission) -> Thread | None:
    """Returns None if the thread has been sent back meanwhile, which its holder must hear first."""
    failed = submitted["report"]["outcome"] == "failed"
    with ctx.write(thread.holder) as tx:
        if (latest := threads.latest(tx, thread)).live:
            if not failed and (latest.stage == "updating" or (thread.is_handed_in and not latest.is_handed_in)):
                return None
            if latest.is_handed_in:
                handover.take_back(tx, latest)
            latest.stage = "saving" if failed else "verifying"
            latest.submission, latest.refusal = jsontext.dumps(submitted), None
            claims.touch(tx, latest)
    return latest


def reword(ctx: Context, thread: Thread, submitted: Submission) -> None:
    """The same work has been reported again, perhaps in other words. It keeps its place."""

    def replace(tx: Transaction, latest: Thread) -> None:
        latest.submission = jsontext.dumps({**latest.submitted(), "report": submitted["report"]})

    if thread.submitted()["report"] != submitted["report"]:
        _conclude(ctx, thread, replace)


def go_on(ctx: Context, thread: Thread, stage: Stage, refusal: OrchError | None = None) -> Thread:
    def move(tx: Transaction, latest: Thread) -> None:
        latest.stage = stage
        if refusal:
            latest.refusal = jsontext.dumps(refusal.view())

    return _conclude(ctx, thread, move)


def end(ctx: Context, thread: Thread, saved: Saved | None = None, about: Handover | None = None) -> Thread:
    """Hand the result in or record it, unless a message has come meanwhile that the worker must read first."""

    def record(tx: Transaction, latest: Thread) -> None:
        submitted = latest.submitted()
        results.require_open(latest, latest.holder, submitted["report"])
        if saved is not None:
            latest.result_commit, latest.saved = saved.get("commit"), jsontext.dumps(saved)
        if results.is_held_by_mail(tx, latest, submitted):
            latest.stage = "working"
        else:
            handover.take(tx, latest, submitted, about or {})

    return _conclude(ctx, thread, record)


def is_unmoved(latest: Thread, thread: Thread) -> bool:
    return latest.live and (latest.stage, latest.submission) == (thread.stage, thread.submission)


def _conclude(ctx: Context, thread: Thread, change: Callable[[Transaction, Thread], None]) -> Thread:
    """Make a step's change, unless someone else has moved the thread on meanwhile."""
    with ctx.write(thread.holder) as tx:
        latest = threads.latest(tx, thread)
        if is_unmoved(latest, thread):
            change(tx, latest)
            tx.save(latest)
    return latest
