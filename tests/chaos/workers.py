"""Workers that follow the skill call by call, and loops that are started again whenever they die."""

import time
from pathlib import Path

from chaos.caller import Caller
from chaos.journal import now

SENT_BACK = ("merge_conflict", "check_failed", "unread_messages")


def work_by_hand(world, name):
    call, random = Caller(world, name), world.random(name)
    me, may_hold = {"agent": name, "role": "hand"}, False
    while True:
        if may_hold or random.random() < 0.15:
            listed = call.until_told("inbox fetch", **me).data.get("threads", [])
            listed = [line for line in listed if "stage" not in line]  # the others are handed in
            may_hold = False
            if not listed:
                continue
            thread = listed[0]["thread_id"]
            if listed[0]["status"] in ("pending", "answered"):
                got = call("inbox claim", **me, thread=thread, lease=world.lease)
            else:
                got = call.until_told("inbox show", thread=thread)
        else:
            got = call("inbox claim", **me, wait=True, timeout=0.5, lease=world.lease)
        may_hold = got.lost or any("stage" not in line for line in got.data.get("holding", ()))
        if got.ok and got.data["thread"]["status"] == "claimed" and "stage" not in got.data["thread"]:
            _attempt(world, call, random, name, got.data)


def _attempt(world, call, random, name, given):
    thread = given["thread"]["thread_id"]
    mine, verb = {"agent": name, "thread": thread}, "fail" if random.random() < 0.2 else "done"

    def unique(what):
        return f"{what} {name} {random.getrandbits(64):x}"

    folder = Path(given["workspace"]["path"]) if given["workspace"]["branch"] else None
    lands = "has landed" in given["brief"]
    if folder:
        _edit(world, folder, thread, lands)
    if random.random() < 0.3:  # neither is safe to repeat, so neither is
        call("inbox progress", **mine, summary=unique("progress"))
    if random.random() < 0.2:
        call("inbox send", **mine, body=unique("message"))
    if random.random() < 0.25:
        to, deadline = random.choice((("leader", None), ("human", None), ("human", 0.4)))
        asked = call.until_told("inbox ask", **mine, prompt=unique("question"), to=to, deadline=deadline)
        if not (asked.ok and _is_answered(call, name, asked.data["question"]["question_id"])):
            verb = "fail"
    if random.random() < 0.04:  # silent until it is stale, or replaced
        world.calm.wait(world.lease * random.uniform(1, 3))
    if verb == "done":
        mine["timeout"] = random.choice(("0", "0.3", "5", "5"))
        if ".review-" in given["thread"]["task_id"]:
            mine["verdict"] = random.choice(("approve", "approve", "approve", "changes", None))
    for _ in range(5):
        body = "Details. " * random.choice((1, 2000))
        if call.until_told(f"inbox {verb}", **mine, summary=unique(verb), body=body).code not in SENT_BACK:
            return
        if folder:
            _edit(world, folder, thread, lands)


def _is_answered(call, name, question):
    while (heard := call.until_told("inbox wait", agent=name, question=question, timeout=1)).code == "timeout":
        pass
    return heard.ok and heard.data["question"]["status"] == "answered"


def _edit(world, folder, thread, lands):
    while folder.is_dir() and not world.over.is_set():
        try:
            if not (file := folder / thread).exists() or file.read_text() != f"{thread}\n":
                file.write_text(f"{thread}\n")
            if lands:
                _get_in_each_others_way(folder, thread)
        except OSError:  # the disk is full
            time.sleep(0.1)
        else:
            world.journal.deeds.append(("edited", thread, now()))
            return


def _get_in_each_others_way(folder, thread):
    """As `command.sh` does. Run again, it also repairs what was sent back."""
    shared = folder / "shared"
    if thread[-2] in "0123" or (shared.exists() and "<<<<<<<" in shared.read_text()):
        shared.write_text(f"by {thread}\n")
    if thread[-2] in "456789":
        (folder / ("left" if thread[-2] in "456" else "right")).touch()
    if (folder / "left").exists():
        (folder / "right").unlink(missing_ok=True)


def keep_a_loop_going(world, name):
    call, command = Caller(world, name), ["--", "sh", str(world.scratch / "command.sh"), str(world.scratch / "deeds")]
    while True:
        call("inbox work", agent=name, role="bot", jobs=2, lease=world.lease / 2, words=command)


def deeds_of_loops(world):
    """What `command.sh` wrote down."""
    for file in (world.scratch / "deeds").iterdir():
        for line in file.read_text().splitlines(keepends=True):
            if line.endswith("\n") and len(words := line.split()) == 2:
                yield words[0], file.name, int(words[1])
