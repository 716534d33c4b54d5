"""`orch merge`"""

from orch_inbox.core.tables import runs
from orch_inbox.landing.merge import Merged, merge_results
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import RunId


def merge(ctx: Context, *, run: RunId) -> Merged:
    """Merge the done code tasks into the branch orch/RUN/result. Your checkout is not touched.

    $ orch merge --run shop
    """
    with ctx.read() as tx:
        found = runs.require(tx, run)
    return merge_results(ctx, found)
