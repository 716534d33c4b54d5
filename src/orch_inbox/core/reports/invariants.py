"""What must hold of any database, beyond what its constraints can say."""

from orch_inbox.core.records import Run
from orch_inbox.core.states import MOVING, RELEASING
from orch_inbox.core.tables.landings import OPEN
from orch_inbox.core.transaction import Transaction

_UNMET = f"""
    SELECT COUNT(*) FROM dependencies d JOIN tasks n ON n.id = d.needs
    WHERE d.task = t.id AND n.status NOT IN {RELEASING}"""
_WORKING = ("dispatched", "running", "stale")
_ASKED = ("blocked", "parked")
_LIVE = "EXISTS (SELECT 1 FROM threads h WHERE h.task = t.id AND h.finished_at IS NULL)"
_QUEUED = "EXISTS (SELECT 1 FROM threads h WHERE h.task = t.id AND h.finished_at IS NULL AND h.stage = 'queued')"
_IN_THE_QUEUE = f"EXISTS (SELECT 1 FROM landings l WHERE l.task = t.id AND l.kind = 'result' AND l.status IN {OPEN})"
_ASKING = "EXISTS (SELECT 1 FROM questions q WHERE q.task = t.id AND (q.status = 'open' OR q.status = 'expired'))"
_TASK_FAULTS = {
    "miscounts its dependencies": f"t.unmet <> ({_UNMET})",
    "is ahead of a dependency": f"t.unmet > 0 AND t.status IN {MOVING}",
    "waits for nothing": "t.unmet = 0 AND t.status = 'waiting'",
    "has no live attempt": f"t.status IN {_WORKING} AND NOT {_LIVE}",
    "should have no live attempt": f"t.status NOT IN {_WORKING + _ASKED} AND {_LIVE}",
    "disagrees with the landing queue": f"{_QUEUED} <> {_IN_THE_QUEUE}",
    "disagrees with its question": f"(t.status IN {_ASKED}) <> {_ASKING}",
}


def violations(tx: Transaction) -> list[str]:
    found = [
        f"task {row['task_id']} of run {row['run_id']} {fault}"
        for fault, condition in _TASK_FAULTS.items()
        for row in tx.rows(f"SELECT run_id, task_id FROM tasks t WHERE {condition}")
    ]
    for run in tx.all(Run, "1 = 1"):
        counted = tx.rows("SELECT status, COUNT(*) AS n FROM tasks WHERE run_id = ? GROUP BY status", run.run_id)
        if {row["status"]: row["n"] for row in counted} != {status: n for status, n in run.task_counts().items() if n}:
            found.append(f"run {run.run_id} miscounts its tasks")
    return found
