"""Ending the descendants of our commands that have left their process group, such as a server started with `setsid`.

They are known by a variable that they have inherited, or by a parent that has it. That needs Linux's /proc.
"""

import os

from orch_inbox.processes.spawn import SIGKILL

VARIABLE = "ORCH_LINEAGE"
_ROUNDS = 3  # one may start another just before it is killed


def everyone() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdecimal()} if os.path.isdir("/proc/self") else set()


def end(mark: str, older: set[int] | None = None) -> None:
    """End those whose variable starts with the mark. The processes in `older` need not be looked at."""
    if os.environ.get(VARIABLE, "").startswith(mark):  # we are among them, and so is whoever started us
        return
    wanted = f"\0{VARIABLE}={mark}".encode()
    for _ in range(_ROUNDS):
        candidates = everyone() - (older or set())
        if not (doomed := {pid for pid in candidates if wanted in b"\0" + _read(pid, "environ")}):
            return
        parents = {pid: _parent_of(pid) for pid in candidates - doomed}
        while children := {pid for pid, parent in parents.items() if parent in doomed} - doomed:
            doomed |= children
        for pid in doomed:
            try:
                os.kill(pid, SIGKILL)
            except OSError:
                pass  # it has gone by itself


def _parent_of(pid: int) -> int:
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    return int(fields[1]) if fields else 0


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read()
    except OSError:  # it has gone, or is another user's
        return b""
