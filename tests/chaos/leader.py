"""A leader that takes run after run to its end, and the people who race it to answer questions."""

import itertools
import queue
import shutil
import time

from chaos.caller import Caller

TASKS_A_RUN = 6
# A second reader follows events that never stop standing, so it must be shown every one.
LOGGED = "task_added,task_dispatched,task_claimed,task_progress,task_retried,question_answered,answer_refused"


def lead(world, name, people):
    call, plans, random = Caller(world, name), world.random(f"plans of {name}"), world.random(name)
    for number in itertools.count(1):
        run, has_code = f"{name}-{number}", name == "lead1" or plans.random() < 0.1
        call.until_told("orch run create", run=run, goal="Survive", workspace=_new_repository(world, run))
        for task in _plan(plans, has_code):
            call.until_told("orch task add", run=run, **task)
        _steer(call, run, people, random)
        while call.until_told("orch wait", run=run, timeout="0").ok:
            pass
        while call.until_told("orch wait", run=run, reader="log", for_=LOGGED, timeout="0").ok:
            pass
        if has_code:
            call.until_told("orch merge", run=run)
            call.until_told("orch cleanup", run=run)
        if world.calm.is_set():
            return


def _new_repository(world, run):
    while True:
        try:
            return str(shutil.copytree(world.scratch / "template", world.disk.folder / run, dirs_exist_ok=True))
        except OSError:  # the disk is full
            time.sleep(0.1)


def _plan(random, has_code):
    for number in range(TASKS_A_RUN):
        earlier = [f"t{other}" for other in range(number)]
        yield {
            "task": f"t{number}",
            "body": "Do it. " * random.choice((1, 10, 1000)),
            "after": random.sample(earlier, min(number, random.choice((0, 1, 1, 2)))),
            "to": random.choice(("hand", "hand", "bot", None)),
            "execution_mode": "code" if has_code and (number == 0 or random.random() < 0.5) else "analysis",
            "max_attempts": random.choice((1, 1, 3)),
            "gate": "May it start?" if random.random() < 0.2 else None,
            "dispatch": random.random() < 0.85,
        }


def _steer(call, run, people, random):
    passed_on = set()
    while True:
        if random.random() < 0.15:
            call("orch wait", run=run, reader="log", for_=LOGGED, timeout="0")
        seen = call("orch wait", run=run, timeout=0.5)
        if seen.lost and random.random() < 0.3:
            seen = call("orch status", run=run)
        if seen.lost or "run" not in seen.data:
            continue
        if seen.data["run"]["status"] == "done":
            return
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
            elif item["kind"] != "unclaimed":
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
    return call("orch question answer", words=[item["question_id"]], answer=answer, note=note, confirm=True)
