"""Makes an actor's calls, and deals each its fate."""

import signal
import time

from chaos.journal import AFTER_REPLY, ELSEWHERE, IN_TRANSACTION, REPLY_HELD, Call, now
from chaos.process import Process
from chaos.world import Over

FATES = {
    "spare": 22,
    "kill": 30,
    "kill in transaction": 24,
    "kill at reply": 14,
    "kill after reply": 4,
    "stop": 4,
    "stop in transaction": 2,
}
_LANDER_FATES = FATES | {"kill while landing": 60}
_LOOP_FATES = {"kill while landing": 6, "kill": 4, "kill in transaction": 4, "stop": 2}
_LOOP_LIFE = 8  # seconds, at most, until its fate


class Caller:
    def __init__(self, world, name):
        self._world = world
        self._random = world.random(f"fates of {name}")

    def until_told(self, command, **options):
        """For a call that is safe to repeat."""
        while (call := self(command, **options)).lost:
            pass
        return call

    def __call__(self, command, *, words=(), **options):
        world = self._world
        if world.over.is_set():
            raise Over
        fate, delay, pause = self._draw(command)
        program, *verbs = command.split()
        argv = [*world.starts[program], *verbs, "--json", *_flags(options), *words]
        call = Call(command, options | {"words": words}, now())
        process = Process(argv, world.env, world.disk.folder, hold_reply=fate == "kill at reply")
        world.running.add(process)
        world.disk.limit(process)
        try:
            if self._meet(process, fate, time.monotonic() + delay, pause) and command == "inbox work":
                self._meet(process, "kill", time.monotonic() + delay, pause)
            self._see_out(process)
        finally:
            world.running.discard(process)
            world.marked.pop(process, None)
        call.status, call.reply, call.stderr = process.reap()
        call.ended, call.stopped = now(), process.was_stopped
        if call.status == -signal.SIGKILL and process.aimed_at:
            call.was_landing = process.was_landing
            call.killed = AFTER_REPLY if call.reply else process.aimed_at
        elif call.ok and not call.stopped:
            seconds = (call.ended - call.began) / 1000
            world.usual_seconds[command] = 0.8 * world.usual_seconds.get(command, seconds) + 0.2 * seconds
        if call.killed or not world.over.is_set():
            world.record(call)
        if call.code == "storage":
            time.sleep(0.1)
        return call

    def _draw(self, command):
        """A fate, the seconds until it, and how long a stop lasts. A few stops outlast a lease and its grace."""
        random, world = self._random, self._world
        is_loop = command == "inbox work"
        fates = _LOOP_FATES if is_loop else _LANDER_FATES if command in ("orch merge", "inbox done") else FATES
        [fate] = random.choices(list(fates), list(fates.values()))
        delay = random.random() * (_LOOP_LIFE if is_loop else world.usual_seconds.get(command, 0.1))
        if "transaction" in fate and not is_loop and random.random() < 0.7:
            delay = 0  # the others spare a call's first transactions
        long = random.random() < (0.5 if is_loop else 0.02) and fate == "stop"
        return "spare" if world.calm.is_set() else fate, delay, 2.5 * world.lease if long else random.uniform(0, 0.1)

    def _meet(self, process, fate, due, pause):
        """True if it was stopped and continued."""
        world, group = self._world, self._random.random() < 0.5
        if fate == "kill at reply":
            give_up = time.monotonic() + 10
            while not (process.wait(0.005, read=False) or world.calm.is_set() or time.monotonic() > give_up):
                if process.is_stuck_on_reply:
                    process.kill(REPLY_HELD)
                    process.wait(None, read=False)  # reading now would let the reply through
        elif fate == "kill while landing":
            if self._lives_until(process, lambda: process.is_landing, every=0.01):
                time.sleep(self._random.uniform(0, 0.6))
                process.kill(ELSEWHERE, group=group)
        elif fate == "kill after reply":
            if self._lives_until(process, lambda: process.has_replied):
                process.kill(AFTER_REPLY)
        elif fate != "spare" and self._lives_until(process, lambda: time.monotonic() >= due, due):
            if fate == "kill":
                process.kill(ELSEWHERE, group=group)
            elif fate == "kill in transaction":
                world.marked[process] = lambda: process.kill(IN_TRANSACTION, group=group)
            elif fate == "stop in transaction":
                world.marked[process] = lambda: _hold(process, pause, world)
            elif process.freeze():
                _hold(process, pause, world)
                return True
        return False

    def _lives_until(self, process, condition, due=float("inf"), every=0.1):
        while not (condition() or self._world.calm.is_set()):
            if process.wait(max(0, min(every, due - time.monotonic()))):
                return False
        return not self._world.calm.is_set()

    def _see_out(self, process):
        while not process.wait(0.2):
            if self._world.over.is_set():
                process.send(signal.SIGTERM)
                time.sleep(0.5)
                process.send(signal.SIGKILL, group=True)


def _hold(process, seconds, world):
    process.was_stopped = True
    world.calm.wait(seconds)
    process.send(signal.SIGCONT)


def _flags(options):
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value not in (None, False):
                yield f"--{name.rstrip('_').replace('_', '-')}"
                yield from [] if value is True else [str(value)]
