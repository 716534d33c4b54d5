"""`orch cleanup`"""

from orch_inbox.attempts.cleanup import Kept, Removed, remove_worktrees
from orch_inbox.core.tables import runs
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import RunId


class Cleaned(paging.Paged):
    kept: list[Kept]
    removed: list[Removed]


def cleanup(ctx: Context, *, run: RunId) -> Cleaned:
    """Remove the worktrees of finished attempts. Their work stays on their branches.

    A worktree is kept, and named, if removing it would lose a file.

    $ orch cleanup --run shop
    """
    with ctx.read() as tx:
        run_id = runs.require(tx, run).run_id
    removed, kept = remove_worktrees(ctx, run_id)
    rows = [(None, place) for place in removed]
    return paging.page(
        rows, paging.ROWS, len(rows), lambda shown, paged: Cleaned({"kept": kept, "removed": shown, **paged})
    )
