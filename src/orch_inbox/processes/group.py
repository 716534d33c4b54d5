"""A long command, and all that it starts."""

import os
from threading import Event, Thread

from orch_inbox.processes.pump import Pump, Sink
from orch_inbox.processes.spawn import SIGKILL, SIGTERM, spawn
from orch_inbox.typing_lite import Callable, Mapping, Sequence

# The subshell blocks on a pipe that only we can write to. However we die, the pipe closes and it ends the group.
_TETHER = """
( (trap '' TERM INT HUP; read _ <&3; kill -TERM 0; sleep 1; kill -KILL 0) </dev/null >/dev/null 2>&1 & )
cd "$1" || exit 126
shift
exec "$@" 3<&-
"""


class Group:
    """A command in a process group of its own, which cannot outlive this process."""

    def __init__(
        self,
        argv: Sequence[str],
        folder: str,
        env: Mapping[str, str],
        stdin: int,
        sinks: Sequence[Sink],
        on_exit: Callable[[], None] = lambda: None,
    ) -> None:
        """The first sink gets its stdout, and the last its stderr."""
        held, self._tether = os.pipe()
        self._pump = pump = Pump(sinks)
        try:
            files = {0: stdin, 1: pump.inlets[0], 2: pump.inlets[-1], 3: held}
            self._pid = spawn(["/bin/sh", "-c", _TETHER, "orch", folder, *argv], env, files)
        finally:
            os.close(held)
            pump.start()
        self.status: int | None = None
        self._exited = Event()
        Thread(target=self._reap, args=(on_exit,), daemon=True).start()

    def wait(self, seconds: float) -> bool:
        return self._exited.wait(seconds)

    def end(self, politely: int = SIGTERM, grace: float = 3) -> None:
        """Stop whatever is left of the group. The tether keeps its id from being reused until then."""
        try:
            if self.status is None:
                self._signal(politely)
                self.wait(grace)
        finally:
            self._signal(SIGKILL)
            os.close(self._tether)
        self._exited.wait()
        self._pump.finish()

    def _reap(self, on_exit: Callable[[], None]) -> None:
        self.status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._exited.set()
        on_exit()

    def _signal(self, number: int) -> None:
        try:
            os.killpg(self._pid, number)
        except (ProcessLookupError, PermissionError):
            pass  # the group has gone
