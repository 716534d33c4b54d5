"""The worktrees that a loop may use again."""

from orch_inbox.core.records import Thread
from orch_inbox.core.row import Row
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Sequence


class Spare(Row):
    TABLE, KEY = "spares", "folder"

    folder: str
    run_id: str
    checkout: str | None
    thread_id: str | None  # the ended thread that still has it, until it has been vacated


def offer(tx: Transaction, attempts: Sequence[Thread]) -> None:
    """These are a done task's. Only a loop's worktrees are taken, since a worker's shell may still be in its own."""
    sql = "INSERT INTO spares (folder, run_id, checkout, thread_id) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
    tx.store.change(sql, [(t.folder, t.run_id, t.checkout, t.thread_id) for t in attempts if t.folder and t.log])


def of_run(tx: Transaction, run_id: str) -> list[Spare]:
    return tx.all(Spare, "run_id = ?", run_id)


def still_occupied(tx: Transaction, run_id: str | None) -> list[Thread]:
    occupants = "SELECT thread_id FROM spares WHERE thread_id IS NOT NULL AND ? IN ('', run_id)"
    return tx.all(Thread, f"thread_id IN ({occupants})", run_id or "")


def free(tx: Transaction, thread: Thread) -> None:
    tx.execute("UPDATE spares SET thread_id = NULL WHERE folder = ?", thread.folder)
    thread.folder = None
    tx.save(thread)


def remove_if_free(tx: Transaction, folder: str) -> bool:
    return bool(tx.execute("DELETE FROM spares WHERE folder = ? AND thread_id IS NULL", folder))


def pass_over(tx: Transaction, thread: Thread) -> None:
    tx.execute("DELETE FROM spares WHERE folder = ? AND thread_id = ?", thread.folder, thread.thread_id)
