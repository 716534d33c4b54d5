"""The worker loop and code mode"""

from pathlib import Path

from benchmarks.measure import ASSETS, Place, table

TASKS = 200
FLOODS = {
    "one event": """echo '{"type":"agent_start"}'""",
    "1 GB of events": """yes '{"type":"new","text":"'$(printf %01000d 0)'"}' | head -c 1G""",
    "one line of 100 MB": "head -c 100M /dev/zero | tr '\\0' x",
}


def repository(folder, files, programs=ASSETS):
    place = Place(folder, programs)
    for n in range(files):
        (folder / f"d{n // 100}").mkdir(exist_ok=True)
        (folder / f"d{n // 100}" / f"f{n}.txt").write_text(f"file {n}\n" * 50)
    (folder / ".gitignore").write_text(".cache\n.plain\n")
    for line in ("init", "add .", "-c user.name=Bench -c user.email=bench@localhost -c gc.auto=0 commit -qm First"):
        place.run(f"git {line}")
    place("orch run create --run r")
    return place


def code_claim(place, rounds):
    for n in range(rounds):
        place(f"orch task add --run r --task t{n} --execution-mode code --dispatch", "hot")
        steps = [
            lambda: place("inbox claim --agent w", "claim"),
            lambda n=n: place.run(f"git worktree add -q -b plain{n} .plain/{n}", "git"),
        ]
        for step in steps[:: 1 if n % 2 else -1]:
            place.run("sync")
            step()
    return (
        place.ms("claim"),
        place.ms("git"),
        place.ms("hot"),
        f"{place.ms('claim') / (place.ms('git') + place.ms('hot')):.2f}x",
    )


def run(scratch, rounds):
    place = Place(scratch / "loop")
    place("orch run create --run r")
    for n in range(TASKS):
        place(f"orch task add --run r --task t{n} --dispatch")
    place("inbox work --agent w --drain -- true", "loop")
    print(f"- {TASKS} tasks that run `true`: {place.ms('loop') / TASKS:.1f} ms a task, all included.")
    for size in ("1K", "1G"):
        place(f"orch task add --run r --task {size} --dispatch")
        peak = place.peak_mb(f"inbox work --json --agent w --once -- sh -c 'yes | head -c {size}'")
        print(f"- Peak memory with a command that prints {size}B: {peak:.1f} MB.")
    (scratch / "bin").mkdir()
    place.env["PATH"] += f":{scratch}/bin"
    for task, (what, script) in enumerate(FLOODS.items()):
        (scratch / "bin/pi").write_text(f"#!/bin/sh\n{script}\necho; echo STATUS: DONE\n")
        (scratch / "bin/pi").chmod(0o755)
        place(f"orch task add --run r --task flood{task} --dispatch")
        peak = place.peak_mb("inbox work --json --agent w --once --client pi")
        log = Path(place(f"orch logs --run r --task flood{task}")["log"]).stat().st_size / 2**20
        print(f"- With a client that writes {what}: {peak:.1f} MB, and a log of {log:.1f} MiB.")
    print()
    rows = [
        (f"{files:,}", *code_claim(repository(scratch / str(files), files), n))
        for files, n in ((20, rounds), (20_000, 8))
    ]
    table(("files", "`code` claim ms", "`git worktree add` ms", "hot call ms", "claim over their sum"), rows)
