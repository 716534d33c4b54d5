"""Waiting"""

import os
import select
import time
from statistics import median

from benchmarks.measure import Place

WAITERS, IDLE = 64, 20


def lag(place, wait, write):
    """From the writer's reply to the waiter's. It is negative when the waiter replies first."""
    waiter = place.start(f"{wait} --json")
    time.sleep(0.15)
    writer = place.start(f"{write} --json")
    replied = {}
    while len(replied) < 2:
        for stream in select.select([p.stdout for p in (waiter, writer) if p.stdout not in replied], [], [])[0]:
            replied[stream] = time.perf_counter()
    assert all(b'"ok":true' in process.communicate()[0] for process in (waiter, writer))
    return (replied[waiter.stdout] - replied[writer.stdout]) * 1000


def cpu_seconds(pid):
    return time.clock_gettime(~pid << 3 | 2)  # Linux's id for the CPU clock of a process


def idle_percent(processes, seconds=IDLE):
    before = sum(cpu_seconds(process.pid) for process in processes)
    time.sleep(seconds)
    return (sum(cpu_seconds(process.pid) for process in processes) - before) / seconds * 100


def run(scratch, rounds):
    place = Place(scratch)
    place("orch run create --run r")
    lags = {"`claim --wait` after `task add`": [], "`inbox wait` after an answer": [], "`orch wait` after `done`": []}
    claims, answers, waits = lags.values()
    place("orch task add --run r --task busy --dispatch")
    place("inbox claim --agent busy")
    for n in range(rounds):
        claims.append(lag(place, "inbox claim --agent w --wait", f"orch task add --run r --task t{n} --dispatch"))
        mine = "--agent w --thread " + place("inbox fetch --agent w")["threads"][0]["thread_id"]
        question = place(f"inbox ask {mine} --prompt Q")["question"]["question_id"]
        answers.append(lag(place, f"inbox wait {mine}", f"orch question answer {question} --answer A"))
        waits.append(lag(place, "orch wait --run r --for task_done", f"inbox done {mine} --summary ok"))
    for name, measured in lags.items():
        print(f"- {name}: {median(measured):.1f} ms after the writer's own reply.")
    if os.path.isdir("/proc/self/task"):
        lines = ("inbox claim --agent idle --wait", "orch wait --run r --for run_done")
        waiters = [place.start(f"{lines[n % 2]} --json") for n in range(WAITERS)]
        time.sleep(4)
        print(f"- {WAITERS} idle waiters: {idle_percent(waiters):.2f}% of a core together.")
        for waiter in waiters:
            waiter.terminate()
            waiter.communicate()
