"""Which checks have passed on which trees, so that none is paid for twice."""

from orch_inbox.core.transaction import Transaction


def has(tx: Transaction, run_id: str, digest: str) -> bool:
    return bool(tx.value("SELECT 1 FROM passes WHERE run_id = ? AND digest = ?", run_id, digest))


def has_any(tx: Transaction, run_id: str) -> bool:
    return bool(tx.value("SELECT 1 FROM passes WHERE run_id = ? LIMIT 1", run_id))


def add(tx: Transaction, run_id: str, digest: str) -> None:
    tx.execute("INSERT INTO passes (run_id, digest) VALUES (?, ?) ON CONFLICT DO NOTHING", run_id, digest)


def forget(tx: Transaction, run_id: str, digest: str) -> None:
    tx.execute("DELETE FROM passes WHERE run_id = ? AND digest = ?", run_id, digest)
