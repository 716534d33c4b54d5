"""Running a short command for its output."""

import os
import select
import time

from orch_inbox.processes.spawn import SIGTERM, spawn
from orch_inbox.typing_lite import Callable, Mapping, Sequence


class OverLimit(Exception):
    """The command ran past its deadline, or wrote more than it had room for."""


def capture(
    argv: Sequence[str],
    env: Mapping[str, str],
    keep_open: Sequence[int] = (),
    *,
    input: bytes = b"",
    deadline: float | None = None,
    room: int = 2**62,
    meanwhile: Callable[[], None] = lambda: None,
) -> tuple[int, bytes, bytes]:
    """Run a short command. Returns its exit status, stdout and stderr. `deadline` is on `time.monotonic`."""
    (their_input, feed), *pipes = os.pipe(), os.pipe(), os.pipe()
    theirs = [their_input, *(write for _, write in pipes)]
    output = {read: bytearray() for read, _ in pipes}
    still_open = {feed, *output}
    try:
        try:
            pid = spawn(argv, env, dict(enumerate(theirs)) | {fd: fd for fd in keep_open})
        finally:
            for fd in theirs:
                os.close(fd)
        try:
            if len(input) <= select.PIPE_BUF:  # it fits the pipe, so the command need not wait for `meanwhile`
                _exchange({feed}, memoryview(input), {}, deadline, room)
                still_open.remove(feed)
            meanwhile()
            _exchange(still_open, memoryview(input), output, deadline, room)
        except BaseException:
            os.killpg(pid, SIGTERM)
            raise
        finally:
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    finally:
        for fd in still_open:
            os.close(fd)
    stdout, stderr = map(bytes, output.values())
    return status, stdout, stderr


def _exchange(
    still_open: set[int], input: memoryview, output: dict[int, bytearray], deadline: float | None, room: int
) -> None:
    poller = select.poll()
    for fd in still_open:
        poller.register(fd, select.POLLIN if fd in output else select.POLLOUT)
    while still_open:
        ready = poller.poll(deadline and max(0, deadline - time.monotonic()) * 1000)
        if not ready or room < 0:
            raise OverLimit
        for fd, _ in ready:
            if fd in output:
                output[fd] += (chunk := os.read(fd, 65536))
                room, finished = room - len(chunk), not chunk
            else:
                try:
                    input = input[os.write(fd, input[: select.PIPE_BUF]) :]
                except BrokenPipeError:
                    input = input[:0]
                finished = not input
            if finished:
                poller.unregister(fd)
                still_open.remove(fd)
                os.close(fd)
