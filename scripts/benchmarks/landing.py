"""Landing beside mergetrain, and warm worktrees beside git"""

import json
import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.loop import repository
from benchmarks.measure import ASSETS, PEERS, PIP, table

RESULTS, CLASHING = 16, {3: "left", 11: "right"}
GIT = "git -c user.name=Bench -c user.email=bench@localhost -c gc.auto=0"


def check_for(place, seconds):
    """It counts its runs, and does nothing while the results are being made."""
    script, tally = place.folder / ".cache/check", place.folder / ".cache/tally"
    script.parent.mkdir(exist_ok=True)
    sleep = f"sleep {seconds}" * bool(seconds)
    script.write_text(f"[ -e {tally} ] || exit 0\necho >> {tally}\n{sleep}\n! {{ [ -e left ] && [ -e right ]; }}\n")
    return f"sh {script}", tally


def ours(folder, names, seconds, programs):
    place = repository(folder, 100, programs)
    check, tally = check_for(place, seconds)
    place(f"orch run create --run s --land --check '{check}'")
    for n, name in enumerate(names):
        place(f"orch task add --run s --task t{n} --dispatch")
        claimed = place("inbox claim --agent w")
        Path(claimed["workspace"]["path"], name).write_text("x\n")
        place(f"inbox done --agent w --thread {claimed['thread']['thread_id']} --summary ok --timeout 0")
    tally.touch()
    place.run("sync")
    landed = place("orch merge --run s", "land")["count"]
    return place.ms("land"), len(tally.read_text()), landed


def theirs(folder, names, seconds):
    """Only its `validate` is timed. Its `deploy`, which pushes what passed, would come on top."""
    place = repository(folder, 100, [*ASSETS, *PEERS])
    check, tally = check_for(place, seconds)
    gates = f"version: 2\nproject:\n  name: bench\ngates:\n  - name: check\n    run: {check}\n"
    (folder / ".mergetrain.yaml").write_text(gates)
    (folder / ".gitignore").write_text(".cache\n.plain\n.mergetrain/\n.gitconfig\n")
    (folder / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@localhost\n")
    for line in ("add .", "commit -qm Gates", "branch -M main", "clone -q --bare . .plain/remote.git"):
        place.run(f"{GIT} {line}")
    place.run(f"git remote add origin {folder}/.plain/remote.git")
    place.run("git fetch -q origin")
    for n, name in enumerate(names):
        place.run(f"git worktree add -q -b t{n} .plain/t{n}")
        (folder / f".plain/t{n}" / name).write_text("x\n")
        for line in ("add .", "commit -qm Work"):
            place.run(f"{GIT} -C .plain/t{n} {line}")
        place.run(f"mergetrain enqueue --task t{n} --branch t{n} --worktree {folder}/.plain/t{n} --json")
    tally.touch()
    place.run("sync")
    jobs = json.loads(place.run("sh -c 'mergetrain validate --json; true'", "land"))["jobs"]
    return place.ms("land"), len(tally.read_text()), sum(job["status"] == "validated" for job in jobs)


def batches(scratch):
    for label, clashing in (("two clash", CLASHING), ("all good", {})):
        names = [clashing.get(n, f"new{n}") for n in range(RESULTS)]
        for seconds in (0, 1):
            tries = [scratch / f"{label[0]}{seconds}{n}" for n in range(1 if seconds else 3)]
            asset, pip, peer = (
                [median(column) for column in zip(*rows, strict=True)]
                for rows in (
                    [ours(folder / "asset", names, seconds, ASSETS) for folder in tries],
                    [ours(folder / "pip", names, seconds, PIP) for folder in tries],
                    [theirs(folder / "peer", names, seconds) for folder in tries],
                )
            )
            counts = (f"{asset[n]} and {peer[n]}" for n in (1, 2))
            yield (
                label,
                f"{seconds} s",
                *counts,
                *(round(row[0]) for row in (asset, pip, peer)),
                f"{peer[0] / asset[0]:.1f}x",
            )


def by_hand(place, rounds):
    for n in range(rounds):
        place.run("sync")
        place.run(f"git worktree add -q -b plain{n} .plain/{n}", "add")
        (place.folder / f".plain/{n}/d0/f0.txt").write_text(f"{n}\n")
        place.run(f"sh -c 'cd .plain/{n}; {GIT} add --all; {GIT} commit -qm Work'", "commit")
        place.run(f"git worktree remove .plain/{n}", "remove")
    return place.ms("add"), sum(map(place.ms, ("add", "commit", "remove")))


def under_the_loop(place, run, flags, rounds):
    """A chain of tasks, so that nothing overlaps. The first few, which make the worktrees, are left out."""
    place(f"orch run create --run {run} --land {flags}")
    for n in range(rounds + 4):
        place(f"orch task add --run {run} --task t{n} --dispatch" + f" --after t{n - 1}" * bool(n))
    place.run("sync")
    place(f"inbox work --agent w --run {run} --drain -- sh -c 'echo $ORCH_TASK > d0/f0.txt'")
    sql = "SELECT claimed_at, started_at FROM threads JOIN executions USING (thread_id) WHERE run_id = ? ORDER BY seq"
    with closing(sqlite3.connect(place.env["ORCH_DB"])) as database:
        times = database.execute(sql, (run,)).fetchall()[3:]
    starts = [started - claimed for claimed, started in times]
    return median(starts), median(later[0] - earlier[0] for earlier, later in pairwise(times))


def worktrees(scratch, files, rounds):
    place = repository(scratch / f"files-{files}", files)
    (place.folder / ".git/info/exclude").write_text(".local\n.orch\n")
    add, whole = by_hand(place, rounds)
    for kind, flags in {"no check": "", "a check": "--check true"}.items():
        start, task = under_the_loop(place, kind[0], flags, 2 * rounds)
        times = map(round, (start, add, task, whole))
        yield f"{files:,}", kind, *times, f"{add / start:.1f}x", f"{task / whole:.2f}"


def run(scratch, rounds):
    headers = ("16 results", "check", "checks run", "landed", "asset ms", "pip ms", "mergetrain ms", "ratio")
    table(headers, batches(scratch))
    print()
    headers = ("files", "task", "start ms", "`worktree add` ms", "whole task ms", "by hand ms", "start", "whole")
    table(headers, (row for files in (20, 20_000) for row in worktrees(scratch, files, min(rounds, 7))))
