"""Following the branch that a run started from."""

from orch_inbox.attempts import base
from orch_inbox.core.records import Run
from orch_inbox.core.specs import RunSpec
from orch_inbox.git.program import Git
from orch_inbox.runtime.context import Context


def latest_base(ctx: Context, run: Run) -> str:
    """Where that branch is now. If it has lost what the run took from it, the run keeps its base for good."""
    git, was = Git(run.workspace), run.base_commit or ""
    if not run.follows or (tip := git.commit_of(run.follows)) == was:
        return was
    if tip and git.contains(tip, was):
        return tip
    why = "was rewritten" if tip else "is gone"
    run.unfollowed = f"The run no longer follows {run.followed_branch()}, which {why}. It stays on {was[:12]}."
    with ctx.write() as tx:
        if (stored := tx.get(Run, run.run_id)).base_commit == was:  # else `run edit` has given it another meanwhile
            stored.unfollowed, stored.follows = run.unfollowed, None
            tx.save(stored)
    return was


def adopt(ctx: Context, run: Run, spec: RunSpec, commit: str) -> None:
    """Make it the run's base, from which later tasks start."""
    if commit == run.base_commit:
        return
    base.share(run.workspace, spec, run.run_id, commit)
    with ctx.write() as tx:
        if (stored := tx.get(Run, run.run_id)).base_commit == run.base_commit:
            stored.base_commit = commit
            tx.save(stored)
