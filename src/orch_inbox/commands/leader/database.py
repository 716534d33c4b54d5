"""Creating, checking and copying the database."""

import os

from orch_inbox import __version__, options
from orch_inbox.commands.context import Context
from orch_inbox.errors import OrchError
from orch_inbox.options import Option
from orch_inbox.store import location
from orch_inbox.store.base import SCHEMA_VERSION
from orch_inbox.typing_lite import Annotated, Data

BackupFile = Annotated[
    str, Option("FILE", "Where to write the copy. It must not exist.", options.path, positional=True)
]


def init(ctx: Context) -> Data:
    """Create the database, if it does not exist yet.

    $ orch init
    $ inbox init
    """
    ctx.open(create=True)
    return {"db": ctx.database}


def doctor(ctx: Context) -> Data:
    """Check the database and the machine, and say what is wrong.

    $ orch doctor
    """
    import shutil

    from orch_inbox.core.reports import invariants
    from orch_inbox.guard import health

    found = ctx.open().check()
    with ctx.read() as tx:
        problems = found.pop("problems") + invariants.violations(tx)
    if problems:
        raise OrchError(
            "storage", f"{ctx.database} is damaged: {problems[0]}", "Restore a backup.", problems=problems[:50]
        )
    warnings = [] if shutil.which("git") else ["git is not on PATH, so tasks in code mode cannot run."]
    warnings += health.warnings(location.settings_root(os.getcwd()))
    return {"db": ctx.database, "version": __version__, "format": SCHEMA_VERSION, **found, "warnings": warnings}


def backup(ctx: Context, *, file: BackupFile) -> Data:
    """Write a whole, consistent copy of the database, even while it is in use.

    $ orch backup backup.db
    """
    store = ctx.open()
    if os.path.lexists(file):
        raise OrchError("already_exists", f"{file} already exists", "Name a new file.")
    partial = f"{file}.{os.urandom(4).hex()}.partial"
    try:
        store.backup(partial)
        os.rename(partial, file)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)
    return {"db": ctx.database, "backup": file, "bytes": os.path.getsize(file)}
