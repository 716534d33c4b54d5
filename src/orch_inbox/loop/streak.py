"""Noticing that a loop's command fails whatever the task, before it has used up the whole queue."""

import threading

from orch_inbox.core.records import Thread
from orch_inbox.errors import OrchError

_ATTEMPTS, _TASKS = 5, 3


class Streak:
    def __init__(self) -> None:
        self._failed: list[Thread] = []
        self._lock = threading.Lock()

    def note(self, thread: Thread) -> None:
        """Raises if this is one failure too many. Other ways to fail say nothing about the command."""
        with self._lock:
            if thread.reason == "exit":
                self._failed.append(thread)
            elif thread.is_handed_in or thread.has_status("done", "failed", "blocked"):
                self._failed.clear()
            if len(self._failed) >= _ATTEMPTS and len({each.task for each in self._failed}) >= _TASKS:
                message = (
                    f"{len(self._failed)} attempts in a row have failed, the last with: {self._failed[-1].summary}"
                )
                hint = f"Put that right, run `orch retry --run {thread.run_id} --failed`, and start the loop again."
                raise OrchError("cannot_start", message, f"{hint} Or give it --keep-going.")
