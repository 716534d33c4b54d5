"""A database with a long history, made by the product's own rules in a few large transactions, and kept in build/."""

import shutil
import zlib
from pathlib import Path

from benchmarks.measure import ROOT
from orch_inbox.commands import new_context
from orch_inbox.core.records import Thread
from orch_inbox.core.reports.subscription import Subscription
from orch_inbox.core.rules import claims, edits, results
from orch_inbox.core.tables import runs
from orch_inbox.core.tables.queue import Queue
from orch_inbox.store import migrations
from orch_inbox.store.base import FORMAT

TASKS, EVENTS = 100_000, 1_000_000


def copy_of_large_database(place):
    kept = ROOT / "build" / f"large-{zlib.crc32(migrations.script(FORMAT).encode()):08x}.db"
    if not kept.exists():
        shutil.move(build(place.folder / "building.db"), kept)
    Path(place.env["ORCH_DB"]).parent.mkdir()
    shutil.copy(kept, place.env["ORCH_DB"])
    place.run("sync")


def build(path):
    ctx = new_context(str(path))
    ctx.connection.open(create=True)
    with ctx.write() as tx:
        run = runs.create(tx, "r", {}, "/", None)
        edits.add_all(tx, run, {f"t{n}": {"body": f"Do step {n}.", "dispatch": True} for n in range(TASKS)})
    queue = Queue("w", (), None)
    for _ in range(TASKS // 1000):
        with ctx.write("w") as tx:
            for thread in tx.all(Thread, "status = 'pending' ORDER BY priority DESC, seq LIMIT 1000"):
                claims.claim(tx, thread, queue, None, "worker")
                for step in range(EVENTS // TASKS - 5):
                    tx.emit("task_progress", "r", f"Part {step}", thread.task_id, thread.thread_id)
                results.record(tx, thread, results.report("done", "It went well."))
    with ctx.write() as tx:  # as a leader that had kept up would have left it
        Subscription("leader", "r", (), None, None).mark(tx, tx.value("SELECT MAX(event_id) FROM events"))
        tx.execute("UPDATE tasks SET reconciled = status")
    ctx.close()
    return path
