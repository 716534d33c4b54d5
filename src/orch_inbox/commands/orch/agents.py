"""`orch agents`"""

from orch_inbox.core.kinds import AgentState
from orch_inbox.core.reports import live
from orch_inbox.core.states import TaskStatus
from orch_inbox.core.tables import agents, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Cursor, Limit

_MOST = 64
_STATES: dict[TaskStatus, AgentState] = {
    "running": "working",
    "stale": "stale",
    "blocked": "blocked",
    "parked": "parked",
}


class AgentLine(agents.PresenceView):
    holding: list[str]
    attempts: list[live.LiveAttempt]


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
    held = sorted(threads.held_by(tx, presence.agent), key=lambda thread: thread.is_handed_in)[:_MOST]
    attempts, view = live.of_threads(tx, held), presence.view()
    if attempts and view["state"] == "working":  # what its threads show counts for more than what it last said
        view["state"] = next(state for status, state in _STATES.items() if any(a["status"] == status for a in attempts))
    return {**view, "holding": [f"{thread.run_id}/{thread.task_id}" for thread in held[:5]], "attempts": attempts}
