"""Every call through the asset"""

from benchmarks.measure import Place, table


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
    place.run(f"orch status --run {run}", "orch status, for people")
    place.run(f"inbox show --thread {thread}", "inbox show, for people")


def run(scratch, rounds):
    new = Place(scratch / "new")
    new("orch run create --run r")
    for n in range(rounds):
        play(new, n)
    hot = max(new.ms(label) for label in ("orch task add", "inbox claim", "inbox done", "orch status"))
    table(
        ("call", "ms", "of the slowest hot call"),
        [(f"`{label}`", new.ms(label), f"{new.ms(label) / hot:.2f}x") for label in new.times if label],
    )
