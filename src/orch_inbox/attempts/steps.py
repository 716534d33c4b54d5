"""The straight line from a report to the end of a thread that has a worktree: verify, check, save, hand over.

The thread's `stage` names the next step, and each step can be run again, so any process can go on where another has
died. Under a loop the worker may be in a sandbox that keeps it from .git. It then runs only the checks, and leaves the
other steps to the loop.
"""

import fcntl
import os

from orch_inbox import jsontext
from orch_inbox.attempts import claim, conditions, delivery, lease, mailbox, patience, stages, work
from orch_inbox.attempts.account import Account
from orch_inbox.core.kinds import Stage
from orch_inbox.core.records import Thread
from orch_inbox.core.rules import claims
from orch_inbox.core.shapes import Submission
from orch_inbox.core.tables import questions, threads
from orch_inbox.errors import DatabaseError, ErrorView, OrchError, SentBack
from orch_inbox.git.program import readable
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import WAIT
from orch_inbox.text import quote
from orch_inbox.typing_lite import Callable

_GONE = "Run `inbox fail`. A retry of the task goes on from what had been committed."


def see_through(ctx: Context, thread: Thread, submitted: Submission) -> bool:
    """Put a report on its way, and stay until it has gone as far as it can. Raises if it is sent back.

    True if it got as far as being handed in.
    """
    is_done = submitted["report"]["outcome"] == "done"
    if thread.stage == "updating" and is_done:
        tell_why_it_came_back(ctx, thread)
        return False
    thread = claim.ready(ctx, thread) if thread.stage == "preparing" else thread
    with lease.kept_for(ctx, thread), _Turn(thread, submitted):
        with ctx.read() as tx:
            latest = threads.latest(tx, thread)  # the `done` that we have waited for may have handed it in
            is_reviewed = bool(latest.is_handed_in and questions.reviews_on(tx, latest))
        if latest.is_handed_in and is_done:
            is_the_same = not is_reviewed or latest.submitted()["report"] == submitted["report"]
            if is_the_same and _has_nothing_new(ctx, latest, submitted):
                stages.reword(ctx, latest, submitted)
                return True
            thread = latest
        if not (begun := stages.begin(ctx, thread, submitted)):
            return False
        thread = begun
        while thread.live and thread.stage in _STEPS:
            thread = _await_the_loop(ctx, thread) if _is_left_to_the_loop(ctx, thread) else take_step(ctx, thread)
    if thread.live and thread.submission == begun.submission and thread.refusal:
        raise _as_an_error(thread.refusal)
    return thread.is_handed_in or thread.status == "answered"


def tell_why_it_came_back(ctx: Context, thread: Thread) -> None:
    """Raise the queue's refusal, once the worktree has what has landed. It returns only if the thread has moved on."""
    with ctx.write(thread.holder) as tx:
        claims.touch(tx, thread := threads.latest(tx, thread))
    while thread.live and thread.stage == "updating":
        thread = _await_the_loop(ctx, thread) if _is_left_to_the_loop(ctx, thread) else take_step(ctx, thread)
    if thread.live and thread.refusal:
        with ctx.read() as tx:
            mailbox.deliver_the_return(ctx, tx, thread)
        refusal = _as_an_error(thread.refusal)
        refusal.shows = True
        raise refusal


def _as_an_error(stored: str) -> SentBack:
    refusal: ErrorView = jsontext.loads(stored)
    return SentBack(refusal["code"], refusal["message"], refusal["hint"], **refusal["details"])


def _has_nothing_new(ctx: Context, thread: Thread, submitted: Submission) -> bool:
    """Whether the folder still holds just what was handed in. From a sandbox, that cannot be seen."""
    if not (worktree := work.worktree_of(ctx, thread)).exists:
        return True
    if not (thread.branch and os.path.isfile(f"{worktree.folder}/.git") and os.access(worktree.private, os.W_OK)):
        return not thread.branch and thread.submitted()["report"] == submitted["report"]
    with worktree.lock():
        return work.is_as_delivered(
            Account(ctx, thread, worktree, [*thread.submitted()["include"], *submitted["include"]])
        )


def is_for_the_loop(thread: Thread) -> bool:
    """The tip is merged in only once the command has been heard from, since it may be about to exit."""
    return thread.live and (
        thread.stage in _IN_THE_WORKTREE or (thread.stage, thread.status) == ("updating", "claimed")
    )


def take_step(ctx: Context, thread: Thread) -> Thread:
    """Do what the thread's stage names, and return the thread as it is then."""
    if thread.stage == "updating":
        return claim.ready(ctx, thread)
    step = _check if thread.stage == "checking" else _step_in_the_worktree
    try:
        return patience.through_an_outage(ctx, thread, lambda: step(ctx, thread))
    except DatabaseError:
        raise
    except OrchError as error:
        refusal = error
    except OSError as error:
        refusal = OrchError("storage", f"{error.filename or 'the system refused'}: {error.strerror}")
    refusal.message = readable(refusal.message)
    return stages.go_on(ctx, thread, "tidying" if thread.stage == "checking" else "working", refusal)


def _step_in_the_worktree(ctx: Context, thread: Thread) -> Thread:
    if thread.submitted()["report"]["outcome"] == "failed":
        work.save_if_possible(ctx, thread)
        return stages.end(ctx, thread)
    if not (worktree := work.worktree_of(ctx, thread)).exists:
        raise SentBack("check_failed", f"the folder {thread.folder} is gone", _GONE)
    if not os.path.isfile(pointer := f"{worktree.folder}/.git"):
        hint = f"rm -rf {quote(pointer)}; " * os.path.isdir(pointer)
        hint += f"git -C {quote(worktree.repository.folder)} worktree repair"
        raise OrchError("storage", f"the worktree {worktree.folder} has lost its .git file", hint)
    if os.path.isdir(worktree.private) and not os.access(worktree.private, os.W_OK):
        raise OrchError(
            "storage", f"{worktree.private} is read-only here, so nothing can be committed", claim.SANDBOXED
        )
    with worktree.lock():
        return _IN_THE_WORKTREE[thread.stage](
            ctx, thread, Account(ctx, thread, worktree, thread.submitted()["include"])
        )


def _verify(ctx: Context, thread: Thread, account: Account) -> Thread:
    account.note_an_interrupted_check()
    if account.notes.updating_from:  # the call that merged the tip in was killed just before its end
        account.notes.updating_from = None
        account.notes.save()
    if thread.branch and (thread.conflicts or account.notes.set_up_due):  # it has run on other files than these
        delivery.require_resolved(account)
        conditions.set_up_again(ctx, account)
    checks = conditions.require_met(ctx, thread)
    if not checks:
        return _deliver(ctx, thread, account)
    if thread.branch:
        delivery.require_deliverable(account)
    account.before_the_checks()
    return stages.go_on(ctx, thread, "checking")


def _check(ctx: Context, thread: Thread) -> Thread:
    conditions.require_all(ctx, thread)
    return stages.go_on(ctx, thread, "saving")


def _tidy(ctx: Context, thread: Thread, account: Account) -> Thread:
    account.after_a_command()
    return stages.go_on(ctx, thread, "working")


def _save(ctx: Context, thread: Thread, account: Account) -> Thread:
    account.after_a_command()
    return _deliver(ctx, thread, account)


def _deliver(ctx: Context, thread: Thread, account: Account) -> Thread:
    if not thread.branch:
        return stages.end(ctx, thread, *delivery.describe_analysis(account, thread.submitted()))
    delivery.require_deliverable(account)
    ended = stages.end(ctx, thread, *delivery.deliver(ctx, account, thread.submitted()))
    if ended.status == "done" and ended.result_commit:
        work.seal(account, ended.result_commit)
    return ended


_IN_THE_WORKTREE: dict[Stage, Callable[[Context, Thread, Account], Thread]] = {
    "verifying": _verify,
    "tidying": _tidy,
    "saving": _save,
}
_STEPS = ("checking", *_IN_THE_WORKTREE)


def _is_left_to_the_loop(ctx: Context, thread: Thread) -> bool:
    if ctx.caller.keeper == "loop" or thread.keeper != "loop" or not is_for_the_loop(thread):
        return False
    with ctx.read() as tx:
        return thread.is_under_a_loop(tx.now)


def _await_the_loop(ctx: Context, thread: Thread) -> Thread:
    def look() -> Thread | None:
        with ctx.read() as tx:
            latest = threads.latest(tx, thread)
            return None if stages.is_unmoved(latest, thread) and latest.is_under_a_loop(tx.now) else latest

    if moved := ctx.connection.wait(look, WAIT):
        return moved
    raise OrchError("timeout", "the result is handed in, but the loop has not committed it yet", "Run this again.")


class _Turn:
    """One `done` at a time in a worktree, so that none takes the litter of another's checks for work."""

    def __init__(self, thread: Thread, submitted: Submission) -> None:
        self._folder = thread.folder if submitted["report"]["outcome"] == "done" else None
        self._fd: int | None = None

    def __enter__(self) -> None:
        if self._folder and os.path.isdir(self._folder):
            self._fd = os.open(self._folder, os.O_RDONLY)  # the folder itself, which even a sandbox can open
            fcntl.flock(self._fd, fcntl.LOCK_EX)

    def __exit__(self, *error: object) -> None:
        if self._fd is not None:
            os.close(self._fd)
