"""Delivering, merging and cleaning up"""

import subprocess
from pathlib import Path
from statistics import median

from benchmarks.loop import repository
from benchmarks.measure import ROOT, table

RELEASE = "d1da2f4"  # 0.1.0, which committed a folder without looking at it
KINDS = {"no check": "", "a check": "--check true"}


def assets_of_the_release():
    folder = ROOT / ".tools" / RELEASE
    if not (folder / "skills/inbox/assets/inbox").exists():
        folder.mkdir(exist_ok=True)
        subprocess.run(f"git archive {RELEASE} | tar -x -C '{folder}'", shell=True, cwd=ROOT, check=True)
        subprocess.run([folder / "scripts/build"], check=True, stdout=subprocess.DEVNULL)
    return [folder / "skills" / name / "assets" for name in ("orch", "inbox")]


def finish(place, task, flags, label=None, pause="true"):
    """Run a task that edits one file and adds two."""
    place(f"orch task add --run r --task {task} --execution-mode code --dispatch {flags}")
    claimed = place("inbox claim --agent w")
    folder = Path(claimed["workspace"]["path"])
    place.run(pause)
    for name in (f"d0/{task}.txt", f"{task}.txt", *["d0/f0.txt"] * bool(label)):
        (folder / name).write_text(f"{task}\n" * 50)
    place(f"inbox done --agent w --thread {claimed['thread']['thread_id']} --summary ok", label)


def done_beside_the_release(scratch, files, rounds):
    now = repository(scratch / f"now-{files}", files)
    before = repository(scratch / f"before-{files}", files, assets_of_the_release())
    for kind, flags in KINDS.items():
        for n in range(rounds):
            for place in (now, before)[:: 1 if n % 2 else -1]:
                # Work takes time, and git must read every file that is no older than its index.
                finish(place, f"{kind[0]}{n}", flags, kind, "sh -c 'sync; sleep 1.1'")
                place("orch cleanup --run r")
        yield f"{files:,}", kind, now.ms(kind), before.ms(kind), f"{now.ms(kind) / before.ms(kind):.2f}x"


def merge_and_clean_up(scratch, tasks):
    place = repository(scratch / f"tasks-{tasks}", 100)
    for n in range(tasks):
        finish(place, f"t{n}", "")
    for command in ("merge", "cleanup"):
        place.run("sync")
        place(f"orch {command} --run r", command)
    return place.ms("merge"), place.ms("cleanup")


def run(scratch, rounds):
    few, many = (
        [median(times) for times in zip(*(merge_and_clean_up(scratch / str(n), tasks) for n in range(3)), strict=True)]
        for tasks in (25, 250)
    )
    growth = [f"{large / small:.1f}x" for small, large in zip(few, many, strict=True)]
    table(("tasks", "`merge` ms", "`cleanup` ms"), [(25, *few), (250, *many), ("growth", *growth)])
    print()
    rows = (row for files in (20, 20_000) for row in done_beside_the_release(scratch, files, min(rounds, 7)))
    table(("files", "task", "`done` ms", "0.1.0 ms", "ratio"), rows)
