"""Running a leader's shell commands in a worker's folder: checks, set-up and recovery commands."""

import os
import time

from orch_inbox.clock import SECOND, span
from orch_inbox.processes.group import Group
from orch_inbox.processes.output import Tail
from orch_inbox.processes.spawn import TIMED_OUT
from orch_inbox.typing_lite import Callable, Mapping


def run(
    command: str,
    folder: str,
    env: Mapping[str, str],
    limit: int,
    beat: Callable[[], float],
    redact: Callable[[str], str],
) -> tuple[int, str]:
    """Returns the exit status and the end of the output. It is stopped after `limit` milliseconds.

    `beat` says how many seconds may pass before its next call, and raises to stop the command.
    """
    tail, give_up = Tail(), time.monotonic() + limit / SECOND
    with open(os.devnull, "rb") as nothing:
        group = Group(["/bin/sh", "-c", command], folder, env, nothing.fileno(), [tail.add])
    try:
        while not (has_ended := group.wait(beat())) and time.monotonic() < give_up:
            pass
    finally:
        group.end()
    if has_ended:
        return group.status or 0, tail.text(redact, size=4000)
    return (
        TIMED_OUT,
        f"{tail.text(redact, size=3900)}\n[Stopped after {span(limit)}; --check-timeout raises that.]".strip(),
    )
