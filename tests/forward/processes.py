"""The processes of one case: each in a group of its own, and none left when the case is over."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from page import CaseFailed

TIME_TO_END = 10
interrupted = threading.Event()


class Processes:
    def __init__(self, folder: Path, timeout: float) -> None:
        self._folder = folder
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        # Every descendant inherits the writing end, whatever group it moves to, so EOF means that all are gone.
        self._all_gone, self._inherited = os.pipe()

    def __enter__(self) -> "Processes":
        return self

    def __exit__(self, *error: object) -> None:
        for name in list(self._running):
            self._end(name)
        os.close(self._inherited)
        gone, _, _ = select.select([self._all_gone], [], [], TIME_TO_END)
        os.close(self._all_gone)
        if not gone and not any(error):
            raise CaseFailed(f"a process was still running {TIME_TO_END} s after the case's end")

    def start(self, name: str, argv: list[str], env: Mapping[str, str], stdin: Path = Path(os.devnull)) -> None:
        with stdin.open("rb") as given, self._log(name).open("wb") as log:
            self._running[name] = subprocess.Popen(
                argv,
                cwd=self._folder / "project",
                env=env,
                stdin=given,
                stdout=log,
                stderr=log,
                start_new_session=True,
                pass_fds=[self._inherited],
            )

    def wait(self) -> None:
        """Until all have exited 0. The first that does not fails the case."""
        while self._running:
            for name, process in list(self._running.items()):
                if process.poll() is not None:
                    self._end(name)
                    if process.returncode:
                        raise CaseFailed(f"{name} exited {process.returncode}\n{self._tail(name)}")
            if interrupted.wait(0.02):
                raise CaseFailed("interrupted")
            if self._running and time.monotonic() > self._deadline:
                late = (
                    f"{name} was not finished after {self._timeout:g} s\n{self._tail(name)}" for name in self._running
                )
                raise CaseFailed("\n".join(late))

    def _end(self, name: str) -> None:
        process = self._running.pop(name)
        with suppress(ProcessLookupError, PermissionError):  # the group has gone
            if process.poll() is None:  # an agent client stops its own commands when it is asked to end
                os.killpg(process.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(2)
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _log(self, name: str) -> Path:
        return self._folder / "logs" / f"{name}.log"

    def _tail(self, name: str) -> str:
        lines = self._log(name).read_text(encoding="utf-8", errors="replace").splitlines()
        return "\n".join(f"  {line[:400]}" for line in lines[-6:])
