"""The ways in which an installed guard may be doing nothing, or blocking everything."""

import os

from orch_inbox import clients, text
from orch_inbox.errors import OrchError
from orch_inbox.guard import parser, policy
from orch_inbox.typing_lite import Iterator


def warnings(root: str) -> Iterator[str]:
    guarded = {adapter: path for adapter in clients.adapters().values() if (path := adapter.installed_guard(root))}
    if not guarded:
        return
    try:
        parser.find_shfmt()
        if os.path.exists(policy.default_path()) and not policy.load(None):
            yield "The guard is installed, but its policy switches it off."
        if any(policy.default_path() in text.read_file(path) for path in guarded.values()):
            policy.load(policy.default_path())
    except OrchError as error:
        yield f"The guard blocks every command: {error.message}"
        return
    for adapter, path in guarded.items():
        yield from adapter.guard_warnings(path, root)
