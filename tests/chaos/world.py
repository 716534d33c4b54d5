"""What the actors of one trial share."""

import random
import threading
import traceback

from chaos.journal import Journal


class Over(Exception):
    """Ends an actor, wherever it is."""


class World:
    def __init__(self, settings, starts, env, scratch, disk, lease):
        self.starts = starts
        self.env = env
        self.scratch = scratch
        self.disk = disk
        self.lease = lease
        self.journal = Journal()
        self.calm = threading.Event()  # enough were killed: no new faults, and no new runs
        self.over = threading.Event()
        self.running = set()
        self.marked = {}  # process: what to do to it in its next write transaction
        self.usual_seconds = {}  # by command
        self.crashes = []
        self.kills = 0
        self.storage_errors = 0
        self._settings = settings
        self._counting = threading.Lock()

    def random(self, name):
        return random.Random(f"{self._settings.seed} {name}")

    def record(self, call):
        with self._counting:
            self.journal.calls.append(call)
            self.kills += bool(call.killed)
            self.storage_errors += call.code == "storage"
            if self.kills >= self._settings.kills:
                self.calm.set()

    def start(self, actor, *args):
        def act():
            try:
                actor(self, *args)
            except Over:
                pass
            except Exception:
                self.crashes.append(traceback.format_exc())
                self.calm.set()

        thread = threading.Thread(target=act, daemon=True)
        thread.start()
        return thread
