"""How each check has gone on each tree, so that none is paid for twice, and a killed lander's search goes on."""

from orch_inbox.core.row import Row
from orch_inbox.core.transaction import Transaction


class Trial(Row):
    TABLE, KEY = "trials", "digest"

    run_id: str
    digest: str  # of the tree, the set-up and the check
    failures: int  # in a row; none if it has passed
    failure: str | None  # JSON: the last of them


def find(tx: Transaction, run_id: str, digest: str) -> Trial | None:
    return tx.first(Trial, "run_id = ? AND digest = ?", run_id, digest)


def any_passed(tx: Transaction, run_id: str) -> bool:
    return bool(tx.first(Trial, "run_id = ? AND failures = 0", run_id))


def record(tx: Transaction, trial: Trial) -> None:
    forget(tx, trial.run_id, trial.digest)
    tx.insert([trial])


def forget(tx: Transaction, run_id: str, digest: str) -> None:
    tx.execute("DELETE FROM trials WHERE run_id = ? AND digest = ?", run_id, digest)


def forget_failures(tx: Transaction, run_id: str) -> None:
    """Once they have been acted on. The cause may lie outside the tree, and be gone next time."""
    tx.execute("DELETE FROM trials WHERE run_id = ? AND failures > 0", run_id)
