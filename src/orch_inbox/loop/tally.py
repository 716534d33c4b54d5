"""What a loop has claimed and how each thread ended: told as it happens, and kept for the final reply."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable

from orch_inbox.core import views
from orch_inbox.core.records import Run, Task, Thread
from orch_inbox.core.tables import threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.processes import lineage
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.text import first_line
from orch_inbox.typing_lite import TypedDict


class Worked(TypedDict):
    agent: str
    counts: dict[str, int]
    threads: list[views.ThreadView]
    runs: list[views.RunView]


class Tally:
    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._counts = Counter[str]()
        self._latest = deque[views.ThreadView](maxlen=paging.ROWS)
        self._untold: set[str] = set()
        self._handed_in: dict[str, views.ThreadView] = {}  # those whose endings are still to come
        self._lock = threading.Lock()

    def take_over(self, held: Iterable[Thread]) -> None:
        """Also tell of what an earlier loop of this agent handed in."""
        self._handed_in = {thread.thread_id: views.thread(thread) for thread in held if thread.is_handed_in}

    def reply(self, tx: Transaction) -> Worked:
        counts = self._counts + Counter(handed_in=len(self._handed_in))
        latest = [*self._latest, *self._handed_in.values()][-paging.ROWS :]
        served = [views.run(run) for run in tx.get_all(Run, list({thread["run_id"] for thread in latest}))]
        return paging.fit(Worked({"agent": self._agent, "counts": dict(counts), "threads": latest, "runs": served}))

    def begin(self, ctx: Context, thread: Thread, announce: Callable[[Context, Thread], None]) -> None:
        with self._lock:
            self._tell_endings(ctx)  # a dependency is done before its command has exited, and must be told first
            announce(ctx, thread)
            self._untold.add(thread.thread_id)
            if self._handed_in.pop(thread.thread_id, None) or thread.handover:
                with ctx.read() as tx:
                    why = first_line(tx.get(Task, thread.task).summary or "", 200)
                ctx.terminal.display.tell("returned", _subject(thread), why)
            else:
                ctx.terminal.display.tell("claimed", _subject(thread), thread.title)
            ctx.terminal.display.busy(thread.thread_id, f"{_subject(thread)}  {thread.title}")

    def end(self, ctx: Context, thread: Thread) -> Thread | None:
        """Returns the thread as it is now, unless its run was deleted."""
        with self._lock:
            ctx.terminal.display.busy(thread.thread_id, None)
            self._tell_endings(ctx, let_go=thread.thread_id)
            self._untold.discard(thread.thread_id)
        with ctx.read() as tx:
            return tx.find(Thread, thread.thread_id)

    def tell_endings(self, ctx: Context) -> None:
        with self._lock:
            self._tell_endings(ctx)

    def _tell_endings(self, ctx: Context, let_go: str | None = None) -> None:
        with ctx.read() as tx:
            found = threads.ended_among(tx, [*self._untold, *self._handed_in])
            if let_go in self._untold and all(thread.thread_id != let_go for thread in found):
                found += tx.get_all(Thread, [let_go])
        for thread in found:
            self._untold.discard(thread.thread_id)
            if self._handed_in.pop(thread.thread_id, None) and not (thread.live or thread.landed_as):
                lineage.end(thread.thread_id)  # they were spared while it might come back
            if thread.is_handed_in or (thread.live and thread.stage == "updating"):
                self._handed_in[thread.thread_id] = views.thread(thread)
                said = "It waits for its review." if thread.stage == "in_review" else "It waits to land."
                ctx.terminal.display.tell("handed in", _subject(thread), said)
                continue
            ending = "suspended" if thread.live else "released" if thread.reason == "released" else thread.status
            said = "It waits for an answer." if thread.live else first_line(thread.summary or "", 200)
            ctx.terminal.display.tell("landed" if thread.landed_as else ending, _subject(thread), said)
            self._counts[ending] += 1
            self._latest.append(views.thread(thread))


def _subject(thread: Thread) -> str:
    return f"{thread.run_id}/{thread.task_id}" + (f" #{thread.attempt_no}" if thread.attempt_no > 1 else "")
