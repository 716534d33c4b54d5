"""Putting the guard into a client, and taking it out."""

import os

from orch_inbox import installation, text
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import Client
from orch_inbox.commands.worker.guarding import PolicyFile
from orch_inbox.guard import health, hooks, parser
from orch_inbox.guard import policy as policies
from orch_inbox.store import location
from orch_inbox.typing_lite import Data


def install(ctx: Context, *, client: Client, policy: PolicyFile | None = None) -> Data:
    """Add the guard to a client's settings for this project, with a starter policy if there is none.

    $ inbox guard install --client claude
    """
    parser.find_shfmt()
    root, path = location.settings_root(os.getcwd()), policy or policies.default_path()
    ctx.open(create=True)
    if not os.path.exists(path):
        if not policy:
            location.make_hidden_folder(os.path.dirname(path))
        installation.replace_file(path, text.read_file(policies.STARTER).encode())
    policies.load(path)
    settings = hooks.install(client, root, path, ctx.database)
    return {
        "client": client,
        "settings": settings,
        "policy": path,
        "db": ctx.database,
        "warnings": list(health.warnings(root)),
    }


def uninstall(ctx: Context, *, client: Client) -> Data:
    """Take the guard out of a client's settings. The policy stays.

    $ inbox guard uninstall --client claude
    """
    return {"client": client, "removed": hooks.uninstall(client, location.settings_root(os.getcwd()))}
