"""The reason that a run gives when its budget has paused it."""

from orch_inbox.core.records import Run
from orch_inbox.core.usage import in_dollars

_SPENT = "It has used up its budget"


def has_paused(run: Run) -> bool:
    """A pause for another reason outlasts a grant."""
    return (run.paused or "").startswith(_SPENT)


def overrun(run: Run) -> str:
    cost = f"${in_dollars(run.cost or 0):g} of ${in_dollars(run.cost_limit or 0):g}"
    tokens = f"{run.usage.tokens:,} of {run.token_limit or 0:,} tokens"
    return f"{_SPENT}: {' and '.join([cost] * run.is_over_its_cost + [tokens] * run.is_over_its_tokens)}."
