"""Child processes. They start through `posix_spawn`, since importing `subprocess` would add half to a call."""

import os
import select
import time

from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Callable, Mapping, Sequence

_SIGKILL, _SIGPIPE, _SIGTERM, _SIGXFSZ = 9, 13, 15, 25  # `signal` imports `enum`
_PYTHON_IGNORES = (_SIGPIPE, _SIGXFSZ)

# The subshell blocks on a pipe that only we can write to. However we die, the pipe closes and it ends the group.
_TETHER = """
( (trap '' TERM INT HUP; read _ <&3; kill -TERM 0; sleep 1; kill -KILL 0) </dev/null >/dev/null 2>&1 & )
cd "$1" || exit 126
shift
exec "$@" 3<&-
"""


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
    actions: list[tuple[int | str, ...]] = [(os.POSIX_SPAWN_DUP2, fd, target) for target, fd in enumerate(theirs)]
    actions += [(os.POSIX_SPAWN_DUP2, fd, fd) for fd in keep_open]
    output = {read: bytearray() for read, _ in pipes}
    still_open = {feed, *output}
    try:
        try:
            pid = _spawn(argv, env, actions)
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
            os.killpg(pid, _SIGTERM)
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


class Group:
    """A command in a process group of its own, which cannot outlive this process."""

    def __init__(
        self,
        argv: Sequence[str],
        folder: str,
        env: Mapping[str, str],
        stdin: int,
        output: int,
        on_exit: Callable[[], None] = lambda: None,
    ) -> None:
        from threading import Event, Thread

        held, self._tether = os.pipe()
        actions: list[tuple[int | str, ...]] = [
            (os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate((stdin, output, output, held))
        ]
        try:
            self._pid = _spawn(["/bin/sh", "-c", _TETHER, "orch", folder, *argv], env, actions)
        finally:
            os.close(held)
        self.status: int | None = None
        self._exited = Event()
        Thread(target=self._reap, args=(on_exit,), daemon=True).start()

    def wait(self, seconds: float) -> bool:
        return self._exited.wait(seconds)

    def end(self, grace: float = 3) -> None:
        """Stop whatever is left of the group. The tether keeps its id from being reused until then."""
        try:
            if self.status is None:
                self._signal(_SIGTERM)
                self.wait(grace)
        finally:
            self._signal(_SIGKILL)
            os.close(self._tether)
        self._exited.wait()

    def _reap(self, on_exit: Callable[[], None]) -> None:
        self.status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._exited.set()
        on_exit()

    def _signal(self, number: int) -> None:
        try:
            os.killpg(self._pid, number)
        except (ProcessLookupError, PermissionError):
            pass  # the group has gone


def describe_exit(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited {status}"


def tail(fd: int, start: int = 0, size: int = 800) -> str:
    """The last whole lines of a file of any size, from the offset `start` on. They fit a summary unclipped."""
    begin = max(start, os.fstat(fd).st_size - size)
    text = os.pread(fd, size, begin).decode(errors="replace").strip()
    return (text.partition("\n")[2] or text) if begin > start else text


def _spawn(argv: Sequence[str], env: Mapping[str, str], actions: list[tuple[int | str, ...]]) -> int:
    """In a session of its own, a child cannot prompt on our terminal, and Ctrl-C reaches it only through us."""
    try:
        return os.posix_spawnp(argv[0], list(argv), env, file_actions=actions, setsid=True, setsigdef=_PYTHON_IGNORES)
    except OSError as error:
        raise OrchError("cannot_start", f"cannot run {argv[0]}: {error.strerror}") from None
