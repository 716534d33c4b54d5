"""What each agent says that it is doing. It is a courtesy, and never a record of approval."""

from orch_inbox.clock import iso
from orch_inbox.core.kinds import AgentState
from orch_inbox.core.row import Row
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import TypedDict

_EVERYONE = """
    SELECT agent, state, summary, at FROM agents UNION ALL
    SELECT claimed_by, 'working', NULL, MAX(claimed_at) FROM threads
    WHERE claimed_by IS NOT NULL AND finished_at IS NULL AND claimed_by NOT IN (SELECT agent FROM agents)
    GROUP BY claimed_by"""


class PresenceView(TypedDict):
    agent: str
    state: AgentState
    summary: str | None
    at: str


class Presence(Row):
    TABLE, KEY = "agents", "agent"

    agent: str
    state: AgentState
    summary: str | None
    at: int

    def view(self) -> PresenceView:
        return {"agent": self.agent, "state": self.state, "summary": self.summary, "at": iso(self.at)}


def announce(tx: Transaction, agent: str, state: AgentState, summary: str | None) -> Presence:
    sql = """
        INSERT INTO agents (agent, state, summary, at) VALUES (?, ?, ?, ?) ON CONFLICT (agent)
        DO UPDATE SET state = excluded.state, summary = COALESCE(excluded.summary, agents.summary), at = excluded.at
        RETURNING *"""
    return tx.select(Presence, sql, agent, state, summary, tx.now)[0]


def latest(tx: Transaction, skip: int, limit: int) -> list[Presence]:
    """Those that have given their status or hold a thread."""
    return tx.select(Presence, f"SELECT * FROM ({_EVERYONE}) a ORDER BY at DESC, agent LIMIT ? OFFSET ?", limit, skip)


def count(tx: Transaction) -> int:
    return int(tx.value(f"SELECT COUNT(*) FROM ({_EVERYONE}) a"))
