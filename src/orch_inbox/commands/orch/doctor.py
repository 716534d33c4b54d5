"""`orch doctor`"""

import os

from orch_inbox import __version__
from orch_inbox.core.reports import invariants
from orch_inbox.core.tables import runs, setbacks
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.runtime.context import Context
from orch_inbox.store import location
from orch_inbox.store.base import FORMAT, Engine
from orch_inbox.typing_lite import Iterator


class Health(Engine):
    db: str
    version: str
    format: int
    warnings: list[str]


def doctor(ctx: Context) -> Health:
    """Check the database and the machine, and say what is wrong.

    $ orch doctor
    """
    from orch_inbox.guard import health

    engine, problems = ctx.connection.open().check()
    with ctx.read() as tx:
        problems += invariants.violations(tx)
        warnings = list(_warnings(ctx, tx))
    if problems:
        raise OrchError(
            "storage", f"{ctx.database} is damaged: {problems[0]}", "Restore a backup.", problems=problems[:50]
        )
    warnings += health.warnings(location.settings_root(os.getcwd()))
    return {"db": ctx.database, "version": __version__, "format": FORMAT, **engine, "warnings": warnings}


def _warnings(ctx: Context, tx: Transaction) -> Iterator[str]:
    import shutil

    if not shutil.which("git"):
        yield "git is not on PATH, so tasks in code mode cannot run."
    for setback in setbacks.all_standing(tx):
        yield f"What fell due for {setback.task_id or setback.subject} of run {setback.run_id} failed: {setback.cause}"
    if ctx.connection.database.is_remote:
        return
    for run in runs.newest_first(tx):
        if run.has_status("active", "failed") and not os.path.isdir(run.workspace):
            yield f"The workspace of run {run.run_id}, {run.workspace}, is gone. Put that folder back."
    if location.is_exposed(ctx.database):
        yield f"`git clean` would delete {ctx.database}. Keep it in a folder named .orch, or outside the checkout."
