"""Connect, transact, migrate and wake. One thin adapter a database, and no rules."""

from orch_inbox.clock import Clock
from orch_inbox.store.base import Store


def open_store(address: str, clock: Clock, *, create: bool = False) -> Store:
    from orch_inbox.store.sqlite import SqliteStore

    return SqliteStore(address, clock, create=create)
