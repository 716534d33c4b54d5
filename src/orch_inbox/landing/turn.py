"""One process at a time merges or lands for a run. It holds a lease in the database, and a lock on its worktree.

The lease is what counts, and every change that a lander makes is fenced by it. The lock ends with its process, so a
successor on the same machine need not wait for the lease to run out.
"""

import os
import time

from orch_inbox.attempts.lease import Renewal
from orch_inbox.clock import SECOND
from orch_inbox.core.records import Run
from orch_inbox.core.tables import landings, runs
from orch_inbox.core.transaction import Transaction
from orch_inbox.git import tips
from orch_inbox.git.lock import Lock
from orch_inbox.git.worktree import Worktree
from orch_inbox.processes import lineage
from orch_inbox.runtime.context import Context
from orch_inbox.store import location

LEASE = 15 * SECOND
LOOK_EVERY = 1.0  # seconds: a lander that is killed wakes nobody
_WORKTREES = ("queue", "queue-2", "queue-3")  # the others are for when a holder has been stopped, and keeps its lock


class TurnLost(Exception):
    """This process was silent for so long that another has taken over."""


class OutOfTime(Exception):
    """The caller must reply. What the checks have shown so far is stored, so the next lander goes on from there."""


class Turn:
    def __init__(self, ctx: Context, run: Run, worktree: Worktree, lock: Lock) -> None:
        self.ctx, self.run_id, self.worktree, self.git = ctx, run.run_id, worktree, worktree.repository
        self.holder = f"{lock.name()} {os.urandom(4).hex()}"
        self.deadline: float | None = None  # on `time.monotonic`
        self._has_checked, self._older = False, lineage.everyone()
        self._lock = lock
        self._renewal = Renewal(ctx, ctx.caller.actor, LEASE, self._renew)

    def __enter__(self) -> "Turn":
        self._renewal.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        self._renewal.__exit__()
        self.end_descendants()
        self._lock.release()  # first, so that whoever the commit below wakes finds it free
        with self.ctx.write() as tx:
            if (run := tx.find(Run, self.run_id)) and run.lander == self.holder:
                run.lander = run.lander_until = None
                tx.save(run)
                if (not error or isinstance(error, OutOfTime)) and landings.with_status(
                    tx, run.run_id, *landings.DUE, limit=1
                ):
                    landings.expect_a_lander(tx, run)
        return isinstance(error, TurnLost | OutOfTime)

    def run(self, tx: Transaction) -> Run:
        """The run as it is now, if the turn is still ours."""
        if (run := tx.get(Run, self.run_id)).lander != self.holder:
            raise TurnLost
        return run

    def end_descendants(self) -> None:
        """What set-up and the checks have left running."""
        if self._has_checked:
            lineage.end(self.holder, self._older)

    def require_time(self) -> None:
        """Before a check. There is always time for one."""
        if self._has_checked and self.deadline and time.monotonic() > self.deadline:
            raise OutOfTime
        self._has_checked = True

    def is_at_home(self, remote: str | None) -> bool:
        """Whether this is the repository that the run was created in, whose base branch it follows."""
        return not remote or bool(self.git.commit_of(tips.private_ref(self.run_id, "home")))

    def _renew(self, tx: Transaction) -> None:
        if (run := tx.get(Run, self.run_id)).lander == self.holder:
            run.lander_until = tx.now + LEASE
            tx.save(run)


def repository_for(ctx: Context, run: Run, checkout: str | None) -> str | None:
    """Where this process can land for the run, if it can. Only a remote lets it do so in a checkout of its own."""
    with ctx.read() as tx:
        folder = checkout if checkout and runs.spec(tx, run.run_id).get("remote") else run.workspace
    root = os.path.isdir(folder) and location.checkout_root(folder)
    return folder if root and os.access(location.common_folder(root), os.W_OK) else None


def worktrees(ctx: Context, run: Run, repository: str) -> list[Worktree]:
    root = location.folder_outside_the_checkout(ctx.files, ctx.caller.env)
    return [Worktree(repository, os.path.join(root, "worktrees", run.run_id, name), None) for name in _WORKTREES]


def take(ctx: Context, run: Run, repository: str) -> Turn | None:
    """Returns None while another has it. The caller enters the turn at once."""
    location.make_files_folder(ctx.files)
    for worktree in worktrees(ctx, run, repository):
        if (lock := worktree.lock()).acquire(wait=False):
            turn = None
            try:
                return (turn := _take_the_lease(ctx, Turn(ctx, run, worktree, lock), lock.name()))
            finally:
                if not turn:
                    lock.release()
        with ctx.read() as tx:
            if not (run := tx.get(Run, run.run_id)).lander or landings.is_attended(tx, run):
                break
    return None


def _take_the_lease(ctx: Context, turn: Turn, lock_name: str) -> Turn | None:
    with ctx.write() as tx:
        run = tx.get(Run, turn.run_id)
        if run.lander and landings.is_attended(tx, run) and not run.lander.startswith(lock_name):
            return None
        run.lander, run.lander_until = turn.holder, tx.now + LEASE
        tx.save(run)
    return turn
