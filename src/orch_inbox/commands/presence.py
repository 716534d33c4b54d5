"""What each agent says that it is doing. It is a courtesy, and never a record of approval."""

from orch_inbox.clock import iso
from orch_inbox.commands import paging
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import Agent, Cursor, Limit
from orch_inbox.core.entities import threads
from orch_inbox.options import Option, long_text
from orch_inbox.text import clip
from orch_inbox.typing_lite import Annotated, Data

State = Annotated[
    str, Option("STATE", "working, waiting, blocked or done.", choices=("working", "waiting", "blocked", "done"))
]
Doing = Annotated[str, long_text("What it is working on. Credentials are redacted, and 160 characters kept.")]
_SUMMARY = 160


def presence(ctx: Context, *, agent: Agent, state: State, summary: Doing | None = None) -> Data:
    """Say what you are doing, for `orch agents` and the page.

    $ inbox presence --agent writer --state working --summary "Drafting the post"
    """
    if summary:
        from orch_inbox.guard import secrets

        summary = clip(" ".join(secrets.redact(summary[: 10 * _SUMMARY]).split()), _SUMMARY)
    sql = """
        INSERT INTO agents (agent, state, summary, at) VALUES (?, ?, ?, ?) ON CONFLICT (agent)
        DO UPDATE SET state = excluded.state, summary = COALESCE(excluded.summary, agents.summary), at = excluded.at
        RETURNING *"""
    with ctx.write(agent) as tx:
        [row] = tx.rows(sql, agent, state, summary, tx.now)
    return {"agent": row | {"at": iso(row["at"])}}


def agents(ctx: Context, *, limit: Limit = paging.ROWS, cursor: Cursor = 0) -> Data:
    """List the agents that have given their status or hold a thread, the latest first.

    $ orch agents
    """
    everyone = """
        SELECT agent, state, summary, at FROM agents UNION ALL
        SELECT claimed_by, 'working', NULL, MAX(claimed_at) FROM threads
        WHERE claimed_by IS NOT NULL AND finished_at IS NULL AND claimed_by NOT IN (SELECT agent FROM agents)
        GROUP BY claimed_by"""
    with ctx.read() as tx:
        found = tx.rows(
            f"SELECT * FROM ({everyone}) a ORDER BY at DESC, agent LIMIT ? OFFSET ?", paging.to_read(limit), cursor
        )
        rows = [
            (
                i,
                row
                | {
                    "at": iso(row["at"]),
                    "holding": [f"{t.run_id}/{t.task_id}" for t in threads.held_by(tx, row["agent"])[:5]],
                },
            )
            for i, row in enumerate(found, cursor + 1)
        ]
        return paging.page("agents", rows, limit, tx.value(f"SELECT COUNT(*) FROM ({everyone}) a"))
