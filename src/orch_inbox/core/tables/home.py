"""Where the database's file was last seen, and the stored paths that must follow it to another place."""

from orch_inbox import jsontext
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.row import Row
from orch_inbox.core.transaction import Transaction
from orch_inbox.store.base import Store


class Home(Row):
    TABLE, KEY = "home", "file"

    file: str
    project: str


def last_seen(store: Store) -> Home | None:
    """Read it with no transaction, since every call does."""
    return next(map(Home.read, store.query("SELECT * FROM home")), None)


def replace(tx: Transaction, home: Home) -> None:
    tx.execute("DELETE FROM home")
    tx.insert([home])


def threads_with_paths(tx: Transaction) -> list[Thread]:
    return tx.all(Thread, "folder IS NOT NULL OR checkout IS NOT NULL OR log IS NOT NULL")


def move_workspace(tx: Transaction, run: Run, workspace: str) -> None:
    spec = jsontext.loads(tx.value("SELECT spec FROM run_specs WHERE run_id = ?", run.run_id))
    if spec.get("workspace"):
        sql = "UPDATE run_specs SET spec = ? WHERE run_id = ?"
        tx.execute(sql, jsontext.dumps(spec | {"workspace": workspace}), run.run_id)
    run.workspace = workspace
    tx.save(run)
