"""Seeing from outside which process is in a write transaction."""

import fcntl
import os
import re
import struct
from contextlib import suppress
from pathlib import Path

_FLOCK = "hhqqi4x"
_WRITE_LOCK = 120  # its byte in the -shm file; the readers' are 123 to 127


class SqliteLocks:
    interval = 0.0004

    def __init__(self, path):
        self._shm = f"{path}-shm"

    def writer(self, processes):
        try:
            fd = os.open(self._shm, os.O_RDONLY)
        except FileNotFoundError:
            return None
        answer = fcntl.fcntl(fd, fcntl.F_GETLK, struct.pack(_FLOCK, fcntl.F_WRLCK, 0, _WRITE_LOCK, 1, 0))
        os.close(fd)
        pid = struct.unpack(_FLOCK, answer)[-1]
        return next((process for process in processes if process.pid == pid), None)

    def is_writing(self, stopped):
        """Recovery of the log takes the write lock too, but only a transaction has a read lock with it."""
        held = ""
        with suppress(OSError):
            held = "".join(path.read_text() for path in Path(f"/proc/{stopped.pid}/fdinfo").iterdir())
        return bool(re.search(r"WRITE .* 120 120\n", held) and re.search(r"READ .* 12[3-7] 12[3-8]\n", held))


class PostgresLocks:
    interval = 0.003
    _WRITER = """
        SELECT (pg_stat_get_activity(pid)).application_name FROM pg_locks WHERE locktype = 'advisory' AND granted"""

    def __init__(self, url):
        self._url = url
        self._connection = None

    def writer(self, processes):
        import psycopg

        try:
            self._connection = self._connection or psycopg.connect(self._url, autocommit=True)
            names = [name for (name,) in self._connection.execute(self._WRITER)]
        except psycopg.OperationalError:  # the server is being restarted
            self._connection = None
            return None
        return next((process for process in processes if process.name in names), None)

    def is_writing(self, stopped):
        return self.writer([stopped]) is stopped
