"""`orch init`"""

from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import TypedDict


class Ready(TypedDict):
    db: str


def init(ctx: Context) -> Ready:
    """Create the database, if it does not exist yet.

    $ orch init
    """
    ctx.connection.open(create=True)
    return {"db": ctx.database}
