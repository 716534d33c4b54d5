"""Tasks a second"""

import time
from datetime import datetime

from support.postgres import Postgres

from benchmarks.measure import Place, table
from benchmarks.plans import write_plan

TASKS = 1500


def rate(place, workers):
    """Each worker is a loop of its own that runs `true`. They all wait, started, before the run is created."""
    place("orch init")
    write_plan(place.folder / "plan.json", TASKS, "fan")
    loops = [place.start(f"inbox work --agent w{n} --run r{workers} --drain --json -- true") for n in range(workers)]
    time.sleep(1 + workers * 0.25)
    place(f"orch run create --run r{workers} --plan plan.json")
    for loop in loops:
        assert b'"ok":true' in loop.communicate()[0]
    events = place(f"orch events --run r{workers} --limit 0")["events"]
    times = [datetime.fromisoformat(event["at"]) for event in events if event["type"] in ("task_claimed", "task_done")]
    return round(TASKS / (times[-1] - times[0]).total_seconds())


def run(scratch, rounds):
    sqlite, postgres = Place(scratch / "sqlite"), Place(scratch / "postgres")
    with Postgres() as server:
        postgres.env["ORCH_DB"] = server.url("postgres")
        table(("workers", "SQLite", "PostgreSQL"), [(n, rate(sqlite, n), rate(postgres, n)) for n in (1, 8, 64)])
