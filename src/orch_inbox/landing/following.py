"""Following the branch that a run started from."""

from orch_inbox.attempts import base
from orch_inbox.core.records import Run
from orch_inbox.core.specs import RunSpec
from orch_inbox.git.program import Git
from orch_inbox.runtime.context import Context


def catch_up(ctx: Context, run: Run, spec: RunSpec) -> Run:
    """Move the run's base to where that branch is now, so that a task which mends a clash starts from there too."""
    git, was = Git(run.workspace), run.base_commit or ""
    if not run.follows or (tip := git.commit_of(run.follows)) == was:
        return run
    if moved_on := bool(tip and git.contains(tip, was)):
        base.share(run.workspace, spec, run.run_id, tip or "")
    with ctx.write() as tx:
        run = tx.get(Run, run.run_id)
        if run.follows and run.base_commit == was:  # else `run edit` has given it another base meanwhile
            if moved_on:
                run.base_commit = tip
            else:
                why = f"no longer contains {was[:12]}" if tip else "is gone"
                run.unfollowed, run.follows = f"The run no longer follows {run.followed_branch()}, which {why}.", None
            tx.save(run)
    return run
