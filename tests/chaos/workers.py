"""Workers that follow the skill call by call, and loops that are started again whenever they die."""

import time
from pathlib import Path

from chaos.caller import Caller
from chaos.journal import now


def work_by_hand(world, name):
    call, random = Caller(world, name), world.random(name)
    me, may_hold = {"agent": name, "role": "hand"}, False
    while True:
        if may_hold or random.random() < 0.15:
            listed = call.until_told("inbox fetch", **me).data.get("threads", [])
            may_hold = False
            if not listed:
                continue
            thread = listed[0]["thread_id"]
            if listed[0]["status"] == "pending":
                got = call("inbox claim", **me, thread=thread, lease=world.lease)
            else:
                got = call.until_told("inbox show", thread=thread)
        else:
            got = call("inbox claim", **me, wait=True, timeout=0.5, lease=world.lease)
        may_hold = got.lost or bool(got.data.get("holding"))
        if got.ok and got.data["thread"]["status"] == "claimed":
            _attempt(world, call, random, name, got.data)


def _attempt(world, call, random, name, given):
    thread = given["thread"]["thread_id"]
    mine, verb = {"agent": name, "thread": thread}, "fail" if random.random() < 0.2 else "done"

    def unique(what):
        return f"{what} {name} {random.getrandbits(64):x}"

    if given["workspace"]["branch"]:
        _edit(world, Path(given["workspace"]["path"]), thread)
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
    call.until_told(f"inbox {verb}", **mine, summary=unique(verb), body="Details. " * random.choice((1, 2000)))


def _is_answered(call, name, question):
    while (heard := call.until_told("inbox wait", agent=name, question=question, timeout=1)).code == "timeout":
        pass
    return heard.ok and heard.data["question"]["status"] == "answered"


def _edit(world, folder, thread):
    while folder.is_dir() and not world.over.is_set():
        try:
            if not (file := folder / thread).exists() or file.read_text() != f"{thread}\n":
                file.write_text(f"{thread}\n")
        except OSError:  # the disk is full
            time.sleep(0.1)
        else:
            world.journal.deeds.append(("edited", thread, now()))
            return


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
