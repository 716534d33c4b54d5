"""The queue that the pending threads form: higher priority first, then older."""

from orch_inbox.core.records import ANYONE, Run, Thread
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Callable, Sequence

RECOVERY_RUNNER = "(recovery)"
"""Holds the attempts that are a `recovery_command`. It is not a valid name, so no agent can claim one."""


class Queue:
    """The pending threads that one agent may claim."""

    def __init__(self, agent: str, roles: Sequence[str], run_id: str | None, jobs: int = 0) -> None:
        """`jobs` is for a loop, which starts a new session for each thread."""
        self.agent = agent
        self.roles = roles
        self.jobs = jobs
        self.run_id = run_id
        self.passed_over: list[str] = []  # runs whose work cannot be done here
        self.takes_turns = False  # during an outage, which the first in line may be bringing on itself
        self.objection: Callable[[Run], OrchError | None] = lambda run: None  # why it cannot work for that run
        self._any_role = "*" in roles
        self._names = [agent] if agent == RECOVERY_RUNNER else list(dict.fromkeys((ANYONE, agent, *roles)))

    def find_run(self, tx: Transaction) -> Run | None:
        """Look its run up, which may have been named by the start of its id, or may not exist yet."""
        if run := tx.find(Run, self.run_id) if self.run_id else None:
            self.run_id = run.run_id
        return run

    def admits(self, thread: Thread) -> bool:
        return thread.assigned_to in self._names or (self._any_role and thread.assigned_to != RECOVERY_RUNNER)

    def is_author_of(self, thread: Thread) -> bool:
        """Whether it would review its own work, in the session that did it."""
        return thread.author == self.agent and not self.jobs

    def head(self, tx: Transaction, count: int, but_for_runs: Sequence[str] = ()) -> list[Thread]:
        order, lanes = "ORDER BY priority DESC, seq LIMIT ?", self._lanes(tx, but_for_runs)
        found = [thread for where, params in lanes for thread in tx.all(Thread, f"{where} {order}", *params, count)]
        return sorted(found, key=lambda thread: (-thread.priority, thread.seq))[:count]

    def length(self, tx: Transaction) -> int:
        lanes = self._lanes(tx, ())
        return sum(tx.value(f"SELECT COUNT(*) FROM threads WHERE {where}", *params) for where, params in lanes)

    def _lanes(self, tx: Transaction, but_for_runs: Sequence[str]) -> list[tuple[str, tuple[object, ...]]]:
        """One query a name, each already in the order of an index."""
        restricted = tx.all(Run, "ended_at IS NULL AND (paused IS NOT NULL OR review IS NOT NULL)")
        closed = [*self.passed_over, *but_for_runs, *(run.run_id for run in restricted if run.paused)]
        # Nobody else is sure to review the work of an agent that is itself a run's reviewer.
        reviewed = [run.run_id for run in restricted if run.review == self.agent and not self.jobs]
        reviews = "SELECT seq FROM threads WHERE author = ? AND author IS NOT NULL AND status = 'pending'"
        own = [] if self.jobs else [row["seq"] for row in tx.rows(reviews, self.agent)]
        lanes = []
        for name in [RECOVERY_RUNNER] if self._any_role else self._names:
            runs = closed + reviewed * (name == ANYONE)
            where = f"status = 'pending' AND assigned_to {'<>' if self._any_role else '='} ? AND ? IN ('', run_id)"
            where += _none_of("run_id", runs) + _none_of("seq", own)
            lanes.append((where, (name, self.run_id or "", *runs, *own)))
        return lanes


def _none_of(column: str, values: Sequence[object]) -> str:
    return f" AND {column} NOT IN ({', '.join('?' * len(values))})" if values else ""
