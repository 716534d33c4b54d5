"""Every call, on a new database and on a large one"""

from benchmarks.history import EVENTS, TASKS, copy_of_large_database
from benchmarks.measure import PIP, Place, table


def play(place, n, run="r"):
    """One task's whole life, which calls each everyday command."""

    def call(program, name, flags=""):
        return place(f"{program} {name} {flags}", f"{program} {name}")

    task = f"--run {run} --task b{n}"
    call("orch", "task add", task)
    call("orch", "task edit", f"{task} --title Edited")
    call("orch", "dispatch", f"{task} --to me")
    call("inbox", "fetch", "--agent me")
    mine = "--agent me --thread " + call("inbox", "claim", "--agent me")["thread"]["thread_id"]
    call("orch", "send", f"{task} --body hello")
    call("inbox", "progress", f"{mine} --summary half")
    call("inbox", "send", f"{mine} --body hello")
    question = call("inbox", "ask", f"{mine} --prompt Which?")["question"]["question_id"]
    call("orch", "question list")
    call("orch", "question show", question)
    call("orch", "question answer", f"{question} --answer This")
    call("inbox", "wait", mine)
    call("inbox", "fail", f"{mine} --summary broke")
    call("orch", "wait", f"--run {run}")
    thread = call("orch", "retry", task)["attempt"]["thread_id"]
    call("inbox", "claim", "--agent me")
    call("inbox", "done", f"--agent me --thread {thread} --summary ok")
    call("inbox", "show", f"--thread {thread}")
    call("orch", "task show", task)
    for name in ("reconcile", "status", "events", "audit", "run show"):
        call("orch", name, f"--run {run}")
    for name in ("task skip", "cancel"):
        call("orch", "task add", f"{task}{name[0]}")
        call("orch", name, f"{task}{name[0]}")
    call("orch", "run create", f"--run {run}{n}")
    call("orch", "run list")
    call("orch", "run delete", f"--run {run}{n} --confirm")
    call("orch", "report", f"--run {run}")
    place("orch search step", "orch search, with many matches")
    place("orch search nowhere", "orch search, with none")
    place.run(f"orch status --run {run}", "orch status, for people")
    place.run(f"inbox show --thread {thread}", "inbox show, for people")


def long_texts(place, n):
    text = b"A line of a long report.\n" * (4 * 1024 * 1024 // 25)
    place(f"orch task add --run r --task long{n} --to me --dispatch --body-file -", "`task add`", text)
    thread = place("inbox claim --agent me", "`claim`")["thread"]["thread_id"]
    place(f"inbox done --agent me --thread {thread} --summary-file -", "`done`", text)
    place("orch status --run r", "`status`")
    place(f"inbox show --thread {thread}", "`show`")


def run(scratch, rounds):
    new, large, pip = Place(scratch / "new"), Place(scratch / "large"), Place(scratch / "pip", PIP)
    copy_of_large_database(large)
    for place in (new, pip):
        place("orch run create --run r")
    for n in range(rounds):
        for place in (new, large, pip):
            play(place, n)
    print(f"The large one has {TASKS:,} finished tasks and {EVENTS:,} events, all in the run that is used.\n")
    rows = [
        (f"`{label}`", new.ms(label), large.ms(label), f"{large.ms(label) / new.ms(label):.2f}x", pip.ms(label))
        for label in new.times
        if label
    ]
    table(("call", "new ms", "large ms", "large over new", "pip, new ms"), rows)
    print()
    for place in (new, large):
        place("orch task add --run r --task peak")
    lines = ("orch wait --run r", "orch status --run r", "orch dispatch --run r", "inbox claim --agent me")
    table(
        ("peak memory", "new MB", "large MB"),
        [(f"`{line}`", *(place.peak_mb(f"{line} --json") for place in (new, large))) for line in lines],
    )
    print()
    texts = Place(scratch / "texts")
    texts("orch run create --run r")
    for n in range(max(3, rounds // 4)):
        long_texts(texts, n)
    table(("with texts of 4 MiB", "ms"), [(label, texts.ms(label)) for label in texts.times if label])
