"""`orch db`"""

from orch_inbox.options import Option
from orch_inbox.runtime.context import Context
from orch_inbox.store import transfer
from orch_inbox.store.database import Database
from orch_inbox.typing_lite import Annotated, TypedDict

Target = Annotated[Database, Option("URL_OR_PATH", "The database to fill. It must be new or empty.", Database)]


class Copied(TypedDict):
    db: str
    to: str
    rows: dict[str, int]


def copy(ctx: Context, *, to: Target) -> Copied:
    """Copy the whole database to an empty one, between SQLite and PostgreSQL either way, and verify it.

    $ orch db copy --to moved.db
    """
    source, target = ctx.connection.open(), to.open(ctx.connection.clock, create=True)
    try:
        return {"db": ctx.database, "to": to.name, "rows": transfer.copy(source, target)}
    finally:
        target.close()
