"""One trial from start to verdict: set up, cause faults until enough were killed, let the runs finish, check."""

import os
import queue
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from support.postgres import Postgres
from support.shell import git

from chaos import checker, landings, leader, outages, product, sniper, workers
from chaos.journal import Journal
from chaos.locks import PostgresLocks, SqliteLocks
from chaos.tables import Tables
from chaos.world import World

LEADERS, WORKERS, LOOPS, PEOPLE = 4, 4, 2, 2
_NOT_INHERITED = ("ORCH_", "GIT_", "PG", "PYTHON", "XDG_")


class Outcome(NamedTuple):
    journal: Journal
    tables: Tables
    problems: list
    disk: str
    scratch: Path  # kept only if there are problems


def run(settings):
    scratch, problems = Path(tempfile.mkdtemp(prefix="orch-chaos-")), []
    with ExitStack() as stack:
        stack.callback(lambda: problems or shutil.rmtree(scratch, ignore_errors=True))
        disk = outages.Disk(scratch / "disk", 48 + settings.kills // 20, may_mount=not settings.no_mount)
        stack.callback(lambda: disk.close(keep=bool(problems)))
        server = stack.enter_context(Postgres()) if settings.postgres else None
        db = server.new_database() if server else str(disk.folder / "orch" / "coord.db")
        world = _set_up(settings, scratch, disk, db)
        _play(world, settings, server, PostgresLocks(db) if server else SqliteLocks(db))
        world.journal.deeds += workers.deeds_of_loops(world)
        tables = Tables(db)
        problems += [("harness", crash) for crash in world.crashes] + checker.check(world.journal, tables)
        problems += landings.check(world.journal, tables, set(os.listdir(scratch / "passed")))
        if problems:
            world.journal.save(scratch / "journal.jsonl")
    return Outcome(world.journal, tables, problems, disk.kind, scratch)


def _set_up(settings, scratch, disk, db):
    starts, needs = product.install(scratch, settings.fault)
    env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    env |= needs | {"ORCH_DB": db, "HOME": str(disk.folder), "GIT_CONFIG_NOSYSTEM": "1"}
    for script in ("command.sh", "check.sh"):
        shutil.copy(Path(__file__).with_name(script), scratch)
    for folder in ("deeds", "passed", "template"):
        (scratch / folder).mkdir()
    git(scratch / "template", "init", "--template=", "--initial-branch", "main")
    git(scratch / "template", "commit", "--allow-empty", "-m", "First")
    subprocess.run([*starts["orch"], "init", "--json"], env=env, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
    return World(settings, starts, env, scratch, disk, lease=8 if settings.postgres else 2)


def _play(world, settings, server, locks):
    people = [queue.Queue() for _ in range(PEOPLE)]
    leaders = [world.start(leader.lead, f"lead{n + 1}", people, n >= LEADERS / 2) for n in range(LEADERS)]
    others = [
        *(world.start(leader.answer_questions, f"person{n + 1}", person) for n, person in enumerate(people)),
        *(world.start(workers.work_by_hand, f"hand{n + 1}") for n in range(WORKERS)),
        *(world.start(workers.keep_a_loop_going, f"loop{n + 1}") for n in range(LOOPS)),
        world.start(sniper.snipe, locks),
        world.start(outages.fill_disk, min(400, settings.kills / 2)),
        *([world.start(outages.restart_server, min(80, settings.kills / 2), server)] if server else []),
    ]
    try:
        while not world.calm.wait(30):
            print(f"{world.kills:,} kills", file=sys.stderr)
        give_up = time.monotonic() + settings.settle
        for thread in leaders:
            thread.join(max(0, give_up - time.monotonic()))
    finally:
        world.calm.set()
        world.over.set()
        for thread in leaders + others:
            thread.join()
