"""Catches marked processes inside a write transaction: it freezes the lock's holder, and looks again before acting."""

import signal
import time


def snipe(world, locks):
    random = world.random("sniper")
    while not world.calm.is_set():
        time.sleep(locks.interval)
        if not (world.marked and (process := locks.writer(list(world.marked)))):
            continue
        if random.random() < 0.3:  # let it get further, perhaps into its commit
            continue
        if process.freeze() and locks.is_writing(process) and (act := world.marked.pop(process, None)):
            act()
        else:
            process.send(signal.SIGCONT)
