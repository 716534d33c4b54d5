"""Running a leader's shell commands in a worker's folder: checks, set-up and recovery commands."""

import os
import tempfile

from orch_inbox.processes.group import Group
from orch_inbox.processes.output import tail
from orch_inbox.typing_lite import Callable, Mapping


def run(
    command: str, folder: str, env: Mapping[str, str], beat: Callable[[], float], redact: Callable[[str], str]
) -> tuple[int, str]:
    """Returns the exit status and the end of the output.

    `beat` says how many seconds may pass before its next call, and raises to stop the command.
    """
    with open(os.devnull, "rb") as nothing, tempfile.TemporaryFile() as output:
        group = Group(["/bin/sh", "-c", command], folder, env, nothing.fileno(), output.fileno())
        try:
            while not group.wait(beat()):
                pass
        finally:
            group.end()
        return group.status or 0, tail(output.fileno(), redact, size=4000)
