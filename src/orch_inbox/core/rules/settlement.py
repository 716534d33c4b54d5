"""The last step of every change: the runs' counts and statuses, and the events."""

from orch_inbox.core.records import Run
from orch_inbox.core.tables import events, runs
from orch_inbox.core.transaction import Transaction


def settle(tx: Transaction) -> list[Run]:
    """Returns the runs whose tasks have changed."""
    changed = runs.recount(tx)
    events.write(tx)
    return changed
