"""`orch diff`"""

from orch_inbox.core.tables import runs
from orch_inbox.landing.diff import ChangedFile, of_run, of_task
from orch_inbox.options import switch
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import RunId, TaskId
from orch_inbox.text import clip
from orch_inbox.typing_lite import Annotated, TypedDict

Stat = Annotated[bool, switch("List the files, without the patch.")]
Whole = Annotated[bool, switch("Leave nothing out. Default: 50 files, and 20,000 characters of the patch.")]
_PATCH = 20_000


class Diff(TypedDict):
    count: int
    files: list[ChangedFile]
    patch: str | None
    more: bool


def diff(ctx: Context, *, run: RunId, task: TaskId | None = None, stat: Stat = False, whole: Whole = False) -> Diff:
    """Show what a code task, live or finished, has changed. Without --task, show all done tasks together.

    $ orch diff --run shop --task api
    """
    with ctx.read() as tx:
        found = runs.require(tx, run)
    difference = of_task(ctx, found, task) if task else of_run(ctx, found)
    files, patch = difference.files(), None if stat else ctx.redact(difference.patch())
    if whole or (len(files) <= paging.ROWS and len(patch or "") <= _PATCH):
        return {"count": len(files), "files": files, "patch": patch, "more": False}
    return {"count": len(files), "files": files[: paging.ROWS], "patch": patch and clip(patch, _PATCH), "more": True}
