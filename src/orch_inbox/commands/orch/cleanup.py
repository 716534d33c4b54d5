"""`orch cleanup`"""

from orch_inbox import options
from orch_inbox.attempts.cleanup import Kept, Removed
from orch_inbox.core.tables import runs
from orch_inbox.errors import invalid
from orch_inbox.landing import sweep
from orch_inbox.options import Option, switch
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import RunId
from orch_inbox.typing_lite import Annotated

Everything = Annotated[
    bool, switch("Every run that has ended, with its logs and the branches that its base has taken.")
]
OlderThan = Annotated[int, Option("DURATION", "With --all: only runs that ended this long ago.", options.duration)]
DryRun = Annotated[bool, switch("Say what would go, and remove nothing.")]


class Cleaned(paging.Paged):
    dry_run: bool
    kept: list[Kept]
    removed: list[Removed]
    logs: int
    branches: list[str]
    branch_count: int


def cleanup(
    ctx: Context,
    *,
    run: RunId | None = None,
    all: Everything = False,
    older_than: OlderThan | None = None,
    dry_run: DryRun = False,
) -> Cleaned:
    """Remove the worktrees of finished attempts. Their work stays on their branches.

    A worktree is kept, and named, if removing it would lose a file.

    $ orch cleanup --run shop
    $ orch cleanup --all --older-than 7d --dry-run
    """
    if not all and (older_than or not run):
        raise invalid("--older-than needs --all" if older_than else "give --run or --all", "orch cleanup --help")
    with ctx.read() as tx:
        found = [runs.require(tx, run)] if run else runs.newest_first(tx)
        if all:
            found = [each for each in found if each.ended_at and each.ended_at <= tx.now - (older_than or 0)]
    removed: list[Removed] = []
    kept: list[Kept] = []
    logs, branches = 0, list[str]()
    for each in found:
        gone, stay = sweep.remove_worktrees(ctx, each, dry_run=dry_run)
        removed, kept = removed + gone, kept + stay
        if all:
            logs += sweep.remove_logs(ctx, each, dry_run=dry_run)
            branches += sweep.remove_taken_branches(ctx, each, dry_run=dry_run)
        if each.ended_at and not dry_run:
            sweep.remove_empty_folders(ctx, each)

    def reply(shown: list[Removed], paged: paging.Paged) -> Cleaned:
        return {
            "dry_run": dry_run,
            "kept": kept,
            "removed": shown,
            "logs": logs,
            "branches": branches[: paging.ROWS],
            "branch_count": len(branches),
            **paged,
        }

    return paging.page([(None, place) for place in removed], paging.ROWS, len(removed), reply)
