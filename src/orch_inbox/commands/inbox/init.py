"""`inbox init`"""

from orch_inbox.commands.orch import init as orch_init
from orch_inbox.runtime.context import Context


def init(ctx: Context) -> orch_init.Ready:
    """Create the database, if it does not exist yet.

    $ inbox init
    """
    return orch_init.init(ctx)
