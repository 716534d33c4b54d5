"""`inbox presence`"""

from orch_inbox.core.kinds import SaidState
from orch_inbox.core.tables import agents
from orch_inbox.options import Option, long_text
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Agent
from orch_inbox.text import clip
from orch_inbox.typing_lite import Annotated, TypedDict, get_args

State = Annotated[SaidState, Option("STATE", "working, waiting, blocked or done.", choices=get_args(SaidState))]
Doing = Annotated[str, long_text("What it is working on. Credentials are redacted, and 160 characters kept.")]

_SUMMARY = 160


class Announced(TypedDict):
    agent: agents.PresenceView


def presence(ctx: Context, *, agent: Agent, state: State, summary: Doing | None = None) -> Announced:
    """Say what you are doing, for `orch agents` and the page.

    $ inbox presence --agent writer --state working --summary "Drafting the post"
    """
    if summary:
        from orch_inbox.guard import secrets

        summary = clip(" ".join(secrets.redact(ctx.redact(summary)[: 10 * _SUMMARY]).split()), _SUMMARY)
    with ctx.write(agent) as tx:
        return {"agent": agents.announce(tx, agent, state, summary).view()}
