"""Passing on what a command writes, as it comes."""

import os
import select
from threading import Thread

from orch_inbox.typing_lite import Callable, Sequence

Sink = Callable[[bytes], None]

_CHUNK = 1 << 16
_LAST_READS = 32  # more than a pipe holds, but an end even if something that escaped goes on writing


class Pump:
    """It has a pipe for each sink. Give `inlets` to the command, and then call `start`."""

    def __init__(self, sinks: Sequence[Sink]) -> None:
        self._stop, self._stopper = os.pipe()
        pipes = [os.pipe() for _ in sinks]
        self._sinks = {outlet: sink for (outlet, _), sink in zip(pipes, sinks, strict=True)}
        self.inlets = [inlet for _, inlet in pipes]
        self._thread = Thread(target=self._run, daemon=True)

    def start(self) -> None:
        for inlet in self.inlets:
            os.close(inlet)
        self._thread.start()

    def finish(self) -> None:
        """Pass on what has been written so far, and end."""
        os.close(self._stopper)
        self._thread.join()
        for fd in (self._stop, *self._sinks):
            os.close(fd)

    def _run(self) -> None:
        poller, reads_left = select.poll(), _LAST_READS
        for fd in (self._stop, *self._sinks):
            poller.register(fd, select.POLLIN)
        while reads_left and (ready := {fd for fd, _ in poller.poll()}) != {self._stop}:
            reads_left -= self._stop in ready
            for fd in ready - {self._stop}:
                if chunk := os.read(fd, _CHUNK):
                    self._sinks[fd](chunk)
                else:
                    poller.unregister(fd)
