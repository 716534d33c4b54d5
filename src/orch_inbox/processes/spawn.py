"""Starting a child."""

import os

from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Mapping, Sequence

SIGINT, SIGKILL, SIGPIPE, SIGTERM, SIGXFSZ = 2, 9, 13, 15, 25  # `signal` imports `enum`
TIMED_OUT = 1124  # no process can exit with it
_PYTHON_IGNORES = (SIGPIPE, SIGXFSZ)


def spawn(argv: Sequence[str], env: Mapping[str, str], files: Mapping[int, int]) -> int:
    """Start a child with our descriptors `files.values()` as its `files.keys()`, and return its id.

    In a session of its own, it cannot prompt on our terminal, and Ctrl-C reaches it only through us.
    """
    actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in files.items()]
    try:
        return os.posix_spawnp(argv[0], list(argv), env, file_actions=actions, setsid=True, setsigdef=_PYTHON_IGNORES)
    except OSError as error:
        raise OrchError("cannot_start", f"cannot run {argv[0]}: {error.strerror}") from None


def describe_exit(status: int) -> str:
    if status == TIMED_OUT:
        return "timed out"
    return f"was killed by signal {-status}" if status < 0 else f"exited {status}"
