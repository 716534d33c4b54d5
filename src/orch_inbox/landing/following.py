"""Following the branch that a run started from."""

from orch_inbox.attempts import base
from orch_inbox.core.records import Run
from orch_inbox.core.rules import landing
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.tables import runs
from orch_inbox.git import remote
from orch_inbox.git.program import Git
from orch_inbox.landing.turn import Turn
from orch_inbox.runtime.context import Context


def latest_base(ctx: Context, git: Git, run: Run) -> str:
    """Where that branch is now. If it has lost what the run took from it, the run keeps its base for good."""
    was = run.base_commit or ""
    if not run.follows or (now := git.commit_of(run.follows)) == was:
        return was
    if now and git.contains(now, was):
        return now
    with ctx.write() as tx:
        stored = tx.get(Run, run.run_id)
        if (stored.base_commit, stored.follows) == (was, run.follows):  # else `run edit` has changed it meanwhile
            runs.stop_following(tx, stored, f"which {'was rewritten' if now else 'is gone'}. It stays on {was[:12]}")
    return was


def adopt(ctx: Context, run: Run, spec: RunSpec, commit: str) -> None:
    """Make it the base of a run that does not land, from which later tasks start."""
    if commit == run.base_commit:
        return
    base.share(run.workspace, spec, run.run_id, commit)
    with ctx.write() as tx:
        if (stored := tx.get(Run, run.run_id)).base_commit == run.base_commit:
            stored.base_commit = commit
            tx.save(stored)


def offer_the_base(turn: Turn, run: Run, spec: RunSpec) -> None:
    """Put its new commits, if it has any, in the queue of a landing run."""
    if (commit := latest_base(turn.ctx, turn.git, run)) == run.base_commit:
        return
    remote.obtain(turn.git, spec.get("remote"), run.run_id, [run.tip or ""])
    if not turn.git.contains(run.tip or "", commit):
        base.share(turn.git.folder, spec, run.run_id, commit)
        with turn.ctx.write() as tx:
            landing.offer_the_base(tx, turn.run(tx), commit)
