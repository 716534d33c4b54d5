"""A leader that takes run after run to its end, and the people who race it to answer questions."""

import itertools
import queue
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from support.code import commit

from chaos.caller import Caller

TASKS_A_RUN = 6
MEDDLING = (
    ("orch cancel", {}),
    ("orch cancel", {"force": True}),
    ("orch task skip", {"confirm": True}),
    ("orch retry", {"force": True}),
    ("orch retry", {"force": True}),
)
# A second reader follows events that never stop standing, so it must be shown every one.
LOGGED = "task_added,task_dispatched,task_claimed,task_progress,task_retried,question_answered,answer_refused"


def lead(world, name, people, lands):
    """In a landing run it also meddles, and someone commits to the base."""
    call, plans, random = Caller(world, name), world.random(f"plans of {name}"), world.random(name)
    for number in itertools.count(1):
        run, has_code = f"{name}-{number}", lands or name == "lead1" or plans.random() < 0.1
        workspace = _new_repository(world, run)
        check = lands and f"sh {world.scratch}/check.sh {world.scratch}/passed"
        call.until_told("orch run create", run=run, goal="Survive", workspace=workspace, land=lands, check=check)
        for task in _plan(plans, has_code, lands):
            call.until_told("orch task add", run=run, **task)
        meddling = _Meddling(call, run, workspace, plans, deeds=4 * lands)
        _steer(call, run, people, random, meddling)
        while lands and not call.until_told("orch merge", run=run).ok:  # it has added a task for the base
            _steer(call, run, people, random, meddling)
        while call.until_told("orch wait", run=run, timeout="0").ok:
            pass
        while call.until_told("orch wait", run=run, reader="log", for_=LOGGED, timeout="0").ok:
            pass
        if has_code:
            call.until_told("orch merge", run=run)
            call.until_told("orch cleanup", run=run)
        if world.calm.is_set():
            return


class _Meddling:
    def __init__(self, call, run, workspace, random, deeds):
        self._call, self._run, self._workspace, self._random = call, run, Path(workspace), random
        self._deeds = random.sample([*MEDDLING, "base", "merge"], deeds)

    def perhaps(self, seen):
        """It aims at what is on its way to the branch, if anything is."""
        if not self._deeds:
            return
        random, planned = self._random, [f"t{number}" for number in range(TASKS_A_RUN)]
        on_their_way = [*seen["landing"]["waiting"], *seen["landing"]["checking"], *seen.get("in_review", ())]
        if random.random() > (0.7 if on_their_way else 0.1):
            return
        match self._deeds.pop():
            case "base":
                with suppress(OSError, subprocess.CalledProcessError):  # the disk is full
                    commit(self._workspace, {random.choice(("shared", "other")): f"the base {random.random()}\n"})
            case "merge":
                self._call("orch merge", run=self._run)
            case (command, flags):
                aims = [task for task in on_their_way if task in planned] * 3 + planned[:3]
                self._call(command, run=self._run, task=random.choice(aims), **flags)


def _new_repository(world, run):
    while True:
        try:
            return str(shutil.copytree(world.scratch / "template", world.disk.folder / run, dirs_exist_ok=True))
        except OSError:  # the disk is full
            time.sleep(0.1)


def _plan(random, has_code, lands):
    for number in range(TASKS_A_RUN):
        earlier = [f"t{other}" for other in range(number)]
        yield {
            "task": f"t{number}",
            "body": "Do it. " * random.choice((1, 10, 1000)),
            "after": random.sample(earlier, min(number, random.choice((0, 0, 0, 1) if lands else (0, 1, 1, 2)))),
            "to": random.choice(("hand", "hand", "bot", None)),
            "execution_mode": "code"
            if has_code and (number == 0 or random.random() < (0.85 if lands else 0.5))
            else "analysis",
            "max_attempts": random.choice((1, 1, 3)),
            "gate": "May it start?" if random.random() < 0.2 else None,
            "review": random.choice((None, None, None, "leader", "human", "hand", "bot")) if lands else None,
            "dispatch": random.random() < 0.85,
        }


def _steer(call, run, people, random, meddling):
    passed_on = set()
    while True:
        if random.random() < 0.15:
            call("orch wait", run=run, reader="log", for_=LOGGED, timeout="0")
        seen = call("orch wait", run=run, timeout=0.5)
        if seen.lost and random.random() < 0.3:
            seen = call("orch status", run=run)
        if seen.lost or "run" not in seen.data:
            continue
        if seen.data["run"]["status"] in ("done", "cancelled"):
            return
        meddling.perhaps(seen.data)
        for item in seen.data["attention"] + seen.data["awaiting_human"]:
            if "question_id" in item and item["question_id"] not in passed_on:
                passed_on.add(item["question_id"])
                for person in people:
                    person.put(item)
        for item in seen.data["attention"]:  # once each: after a lost reply, the next look says what is left
            if item["kind"] == "question":
                _answer(call, item, "leader", random)
            elif item["kind"] == "ready":
                call("orch dispatch", run=run, task=item["task_id"])
            elif item["kind"] in ("landing", "lag"):
                call("orch merge", run=run)
            elif item["kind"] == "paused":  # the check failed on a full disk
                call("orch resume", run=run)
            elif item["kind"] not in ("unclaimed", "base"):
                call("orch retry", run=run, task=item["task_id"])


def answer_questions(world, name, questions):
    call, random = Caller(world, name), world.random(name)
    while not world.over.is_set():
        try:
            item = questions.get(timeout=0.2)
        except queue.Empty:
            continue
        while _answer(call, item, name, random).lost:
            pass


def _answer(call, item, name, random):
    note = f"{name} {random.getrandbits(64):x}"
    answer = random.choice(("approve", "approve", "approve", "deny")) if item["kind"] == "gate" else note
    if item["kind"] == "review" or "changes" in item.get("options", ()):
        answer = random.choice((*["approve"] * 6, "changes", "changes", "deny"))
    return call("orch question answer", words=[item["question_id"]], answer=answer, note=note, confirm=True)
