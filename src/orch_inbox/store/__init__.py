"""Connect, transact, migrate and wake. One thin adapter a database, and no rules."""
