"""One running call, and the signals that it may be sent. None is sent once its pid could be another's."""

import fcntl
import json
import os
import resource
import select
import signal
import subprocess
import threading
import uuid
from contextlib import suppress
from pathlib import Path


class Process:
    def __init__(self, argv, env, folder, *, hold_reply):
        self.name = uuid.uuid4().hex
        self.aimed_at = None
        self.was_stopped = self.was_landing = False
        self._unreaped = threading.RLock()
        self._stdout, writing = os.pipe()
        if hold_reply:  # a full pipe, of what JSON ignores
            os.write(writing, b" " * fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ))
        self._child = subprocess.Popen(
            argv,
            env=env | {"PGAPPNAME": self.name},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=writing,
            stderr=subprocess.PIPE,
            process_group=0,
        )
        os.close(writing)
        self.pid = self._child.pid
        os.setpriority(os.PRIO_PROCESS, self.pid, 10)  # so that the harness is never too late for a transaction
        self._exit = os.pidfd_open(self.pid)
        self._output = b""
        self._at_end = False

    def wait(self, seconds, *, read=True):
        """True once it has exited. Also returns when output arrives."""
        ready = select.select([self._exit, *[self._stdout] * (read and not self._at_end)], [], [], seconds)[0]
        if self._stdout in ready:
            self._read()
        return self._exit in ready

    @property
    def has_replied(self):
        return self._output.endswith(b"\n")

    @property
    def is_stuck_on_reply(self):
        return "pipe_write" in Path(f"/proc/{self.pid}/wchan").read_text()

    @property
    def is_landing(self):
        """Whether it has the lock of a queue's worktree open."""
        with suppress(OSError):
            return any("/queue" in os.readlink(fd) for fd in Path(f"/proc/{self.pid}/fd").iterdir())
        return False

    def send(self, number, *, group=False):
        with self._unreaped:
            if self._child.returncode is None:
                (os.killpg if group else os.kill)(self.pid, number)

    def kill(self, where, *, group=False):
        self.aimed_at = self.aimed_at or where
        self.was_landing = self.is_landing
        self.send(signal.SIGKILL, group=group)

    def freeze(self):
        """True once it has stopped; False if it ended first."""
        with self._unreaped:
            if self._child.returncode is not None:
                return False
            self.send(signal.SIGSTOP)
            return os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED

    def limit_files(self, size):
        with self._unreaped, suppress(ProcessLookupError):
            if self._child.returncode is None:
                resource.prlimit(self.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def reap(self):
        """Its exit status, its reply if that came whole, and its stderr."""
        with self._unreaped:
            status = self._child.wait()
        for fd in (self._stdout, self._child.stderr.fileno()):  # its orphans may have them open still
            os.set_blocking(fd, False)
        with suppress(BlockingIOError):
            while not self._at_end:
                self._read()
        with self._child.stderr as stream:
            stderr = (stream.read() or b"").decode(errors="replace")
        os.close(self._stdout)
        os.close(self._exit)
        try:
            return status, json.loads(self._output), stderr
        except ValueError:
            return status, None, stderr

    def _read(self):
        chunk = os.read(self._stdout, 1 << 17)
        self._output += chunk
        self._at_end = not chunk
