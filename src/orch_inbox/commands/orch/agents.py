"""`orch agents`"""

from orch_inbox.core.tables import agents, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Cursor, Limit


class AgentLine(agents.PresenceView):
    holding: list[str]


class Agents(paging.Paged):
    agents: list[AgentLine]


def agents_(ctx: Context, *, limit: Limit = paging.ROWS, cursor: Cursor = 0) -> Agents:
    """List the agents that have given their status or hold a thread, the latest first.

    $ orch agents
    """
    with ctx.read() as tx:
        found = agents.latest(tx, cursor, paging.to_read(limit))
        rows = [(number, _line(tx, presence)) for number, presence in enumerate(found, cursor + 1)]
        return paging.page(rows, limit, agents.count(tx), lambda shown, paged: Agents({"agents": shown, **paged}))


def _line(tx: Transaction, presence: agents.Presence) -> AgentLine:
    held = threads.held_by(tx, presence.agent)[:5]
    return {**presence.view(), "holding": [f"{thread.run_id}/{thread.task_id}" for thread in held]}
