"""The queue that the pending threads form: higher priority first, then older."""

from orch_inbox.core.records import ANYONE, Run, Thread
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Sequence

RECOVERY_RUNNER = "(recovery)"
"""Holds the attempts that are a `recovery_command`. It is not a valid name, so no agent can claim one."""


class Queue:
    """The pending threads that one agent may claim."""

    def __init__(self, agent: str, roles: Sequence[str], run_id: str | None) -> None:
        self.agent = agent
        self.run_id = run_id
        self.passed_over: list[str] = []  # runs whose work cannot be done here
        self._any_role = "*" in roles
        self._names = [agent] if agent == RECOVERY_RUNNER else list(dict.fromkeys((ANYONE, agent, *roles)))

    def find_run(self, tx: Transaction) -> Run | None:
        """Look its run up, which may have been named by the start of its id, or may not exist yet."""
        if run := tx.find(Run, self.run_id) if self.run_id else None:
            self.run_id = run.run_id
        return run

    def admits(self, thread: Thread) -> bool:
        return thread.assigned_to in self._names or (self._any_role and thread.assigned_to != RECOVERY_RUNNER)

    def head(self, tx: Transaction, count: int) -> list[Thread]:
        order = "ORDER BY priority DESC, seq LIMIT ?"
        found = [t for where, params in self._lanes() for t in tx.all(Thread, f"{where} {order}", *params, count)]
        return sorted(found, key=lambda thread: (-thread.priority, thread.seq))[:count]

    def length(self, tx: Transaction) -> int:
        return sum(tx.value(f"SELECT COUNT(*) FROM threads WHERE {where}", *params) for where, params in self._lanes())

    def _lanes(self) -> list[tuple[str, tuple[str, ...]]]:
        """One query a name, each already in the order of an index."""
        where = f"status = 'pending' AND assigned_to {'<>' if self._any_role else '='} ? AND ? IN ('', run_id)"
        where += " AND run_id <> ?" * len(self.passed_over)
        names = [RECOVERY_RUNNER] if self._any_role else self._names
        return [(where, (name, self.run_id or "", *self.passed_over)) for name in names]
