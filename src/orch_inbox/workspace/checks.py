"""Running a leader's shell commands in a worker's folder: checks, set-up and recovery commands."""

import os
import tempfile

from orch_inbox.typing_lite import Callable, Mapping
from orch_inbox.workspace import process


def run(command: str, folder: str, env: Mapping[str, str], beat: Callable[[], float]) -> tuple[int, str]:
    """Returns the exit status and the end of the output.

    `beat` keeps the lease, says how many seconds may pass before its next call, and raises to stop the command.
    """
    with open(os.devnull, "rb") as nothing, tempfile.TemporaryFile() as output:
        group = process.Group(["/bin/sh", "-c", command], folder, env, nothing.fileno(), output.fileno())
        try:
            while not group.wait(beat()):
                pass
        finally:
            group.end()
        return group.status or 0, process.tail(output.fileno(), size=4000)
