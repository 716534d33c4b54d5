"""Loading plans"""

import json

from benchmarks.measure import Place, table

SHAPES = {
    "chain": lambda n: range(max(0, n - 1), n),
    "fan": lambda n: range(0),
    "dense": lambda n: range(max(0, n - 10), n),
}


def write_plan(path, count, shape):
    tasks = [
        {"id": f"t{n}", "body": f"Do step {n}.", "after": [f"t{m}" for m in SHAPES[shape](n)]} for n in range(count)
    ]
    as_toml = (
        "[[tasks]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in task.items()) for task in tasks
    )
    path.write_text(json.dumps({"tasks": tasks}) if path.suffix == ".json" else "".join(as_toml))


def run(scratch, rounds):
    rows = []
    for count, repeats in ((10_000, 3), (100_000, 1)):
        for shape in SHAPES:
            place = Place(scratch / f"{shape}{count}")
            place.run("orch --version")
            for kind in ("toml", "json"):
                write_plan(place.folder / f"plan.{kind}", count, shape)
                for n in range(repeats):
                    place(f"orch run create --run r --plan plan.{kind} --db {kind}{n}.db", kind)
                    place(f"orch cancel --run r --db {kind}{n}.db" + " --task t0" * (shape != "fan"), "cancel")
            rows.append(
                (f"{count:,}", shape, *(f"{place.ms(label) / 1000:.2f}" for label in ("toml", "json", "cancel")))
            )
    table(("tasks", "shape", "TOML s", "JSON s", "cancelling all s"), rows)
