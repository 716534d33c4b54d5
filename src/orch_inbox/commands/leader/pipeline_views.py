"""Reading the pipeline's state and its plan, without loading all that it takes to start one."""

from orch_inbox import pipeline, text
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import RunId
from orch_inbox.core.entities import runs
from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Data


def state(ctx: Context, *, run: RunId | None = None) -> Data:
    """Show how far the pipeline has come, phase by phase.

    $ orch pipeline state --run graph-board
    """
    from orch_inbox.pipeline import follower, phases

    with ctx.read() as tx:
        found = runs.named_or_newest(tx, run)
        if not found.pipeline:
            raise OrchError("wrong_state", f"run {found.run_id} is not a pipeline", f"orch status --run {found.run_id}")
        current = phases.state(tx, found)
    follower.PipelineFollower().after_commit(ctx.open(), found)  # in case a writer was killed before it wrote them
    return {"run": found.view(), "state": follower.with_commit(current)}


def export(ctx: Context) -> Data:
    """Print the pipeline's plan, to change and pass to `pipeline start --plan`.

    $ orch pipeline export
    """
    return {"plan": text.read_file(pipeline.PLAN)}
