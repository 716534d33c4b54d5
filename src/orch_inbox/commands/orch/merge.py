"""`orch merge`"""

from orch_inbox.core.tables import runs
from orch_inbox.landing.merge import Merged, merge_results
from orch_inbox.options import switch
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import RunId
from orch_inbox.typing_lite import Annotated

NoCheck = Annotated[bool, switch("Move the branch without running any check. A landing run refuses this.")]


def merge(ctx: Context, *, run: RunId, no_check: NoCheck = False) -> Merged:
    """Merge the done code tasks, check the outcome, and put it on the branch orch/RUN/result.

    $ orch merge --run shop
    """
    with ctx.read() as tx:
        found = runs.require(tx, run)
    return merge_results(ctx, found, check=not no_check)
