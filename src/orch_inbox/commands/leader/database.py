"""Creating, checking and copying the database."""

import os

from orch_inbox import __version__, options
from orch_inbox.commands.context import Context
from orch_inbox.errors import OrchError
from orch_inbox.options import Option
from orch_inbox.store import location
from orch_inbox.store.base import SCHEMA_VERSION
from orch_inbox.store.database import Database
from orch_inbox.typing_lite import Annotated, Data

BackupFile = Annotated[
    str, Option("FILE", "Where to write the copy. It must not exist.", options.path, positional=True)
]
Target = Annotated[Database, Option("URL_OR_PATH", "The database to fill. It must be new or empty.", Database)]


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
    """Write a whole, consistent copy of the database as a SQLite file, even while it is in use.

    $ orch backup backup.db
    """
    ctx.open()
    if os.path.lexists(file):
        raise OrchError("already_exists", f"{file} already exists", "Name a new file.")
    if not os.path.isdir(folder := os.path.dirname(file)):
        raise OrchError("storage", f"there is no folder {folder}")
    partial = f"{file}.{os.urandom(4).hex()}.partial"
    try:
        copy(ctx, to=Database(partial))
        os.rename(partial, file)
    finally:
        for leftover in filter(os.path.exists, (partial, f"{partial}-wal", f"{partial}-shm")):
            os.unlink(leftover)
    return {"db": ctx.database, "backup": file, "bytes": os.path.getsize(file)}


def copy(ctx: Context, *, to: Target) -> Data:
    """Copy the whole database to an empty one, between SQLite and PostgreSQL either way, and verify it.

    $ orch db copy --to moved.db
    """
    from orch_inbox.store import copying

    source, target = ctx.open(), to.open(ctx.clock, create=True)
    try:
        return {"db": ctx.database, "to": to.name, "rows": copying.copy(source, target)}
    finally:
        target.close()
