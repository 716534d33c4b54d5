"""The worker loop and code mode"""

from benchmarks.measure import ASSETS, Place, table

TASKS = 200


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
    print()
    rows = [
        (f"{files:,}", *code_claim(repository(scratch / str(files), files), n))
        for files, n in ((20, rounds), (20_000, 8))
    ]
    table(("files", "`code` claim ms", "`git worktree add` ms", "hot call ms", "claim over their sum"), rows)
