"""`orch backup`"""

import os

from orch_inbox import options
from orch_inbox.commands.orch import db
from orch_inbox.errors import OrchError
from orch_inbox.options import Option
from orch_inbox.runtime.context import Context
from orch_inbox.store.database import Database
from orch_inbox.typing_lite import Annotated, TypedDict

BackupFile = Annotated[
    str, Option("FILE", "Where to write the copy. It must not exist.", options.path, positional=True)
]


class Backup(TypedDict):
    db: str
    backup: str
    bytes: int


def backup(ctx: Context, *, file: BackupFile) -> Backup:
    """Write a whole, consistent copy of the database as a SQLite file, even while it is in use.

    $ orch backup backup.db
    """
    ctx.connection.open()
    if os.path.lexists(file):
        raise OrchError("already_exists", f"{file} already exists", "Name a new file.")
    if not os.path.isdir(folder := os.path.dirname(file)):
        raise OrchError("storage", f"there is no folder {folder}")
    partial = f"{file}.{os.urandom(4).hex()}.partial"
    try:
        db.copy(ctx, to=Database(partial))
        os.rename(partial, file)
    finally:
        for leftover in filter(os.path.exists, (partial, f"{partial}-wal", f"{partial}-shm")):
            os.unlink(leftover)
    return {"db": ctx.database, "backup": file, "bytes": os.path.getsize(file)}
