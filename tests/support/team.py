"""Runs command lines in this process, on a real database and a clock that the test moves."""

import json
import os
import shlex

from orch_inbox import commands, jsontext, options
from orch_inbox.cli import fast_parser
from orch_inbox.clock import Clock
from orch_inbox.runtime import envelope


class SetClock(Clock):
    def __init__(self):
        self.time = 1_800_000_000_000

    def now(self):
        return self.time

    def on_server(self, its_time):
        return self.time


class Team:
    def __init__(self, db, stay_connected=False):
        self.db = str(db)
        self.clock = SetClock()
        self.env = {**os.environ, "ORCH_DB": self.db, "ORCH_DEBUG": "1", "USER": "pat"}
        self._connected = self.context() if stay_connected else None

    def close(self):
        self._connected.close()

    def context(self, db=None):
        return commands.new_context(db, env=self.env, clock=self.clock)

    def call(self, line, *more, lose_reply=False):
        """The envelope and the exit code."""
        program, *argv = shlex.split(line)
        call = fast_parser.read(program, [*argv, *map(str, more)])
        assert call, f"not a well-formed line: {line}"
        command, ctx = call.command, self._connected or self.context(call.db)
        try:
            reply, status = envelope.run(ctx, command, call.raw)
            if not lose_reply:
                ctx.output_written()
        finally:
            ctx.take_marks()
            if not self._connected:
                ctx.close()
        return json.loads(jsontext.dumps(reply)), status

    def __call__(self, line, *more, **how):
        reply, status = self.call(line, *more, **how)
        assert (reply["ok"], status) == (True, 0), reply
        return reply["data"]

    def refused(self, code, line, *more):
        reply, _ = self.call(line, *more)
        assert not reply["ok"], reply
        assert reply["error"]["code"] == code, reply
        return reply["error"]

    def passes(self, duration):
        self.clock.time += options.timeout(duration)

    def add(self, task, flags="", *more):
        return self(f"orch task add --run r --task {task} {flags}", *more)["task"]

    def claim(self, agent="w", flags=""):
        return self(f"inbox claim --agent {agent} {flags}")["thread"]["thread_id"]

    def start(self, task, flags="", agent="w"):
        """Add a task and claim it."""
        return self.claim(agent, "--role '*' --thread " + self.add(task, f"--dispatch {flags}")["thread_id"])

    def done(self, thread, flags="", agent="w"):
        return self(f"inbox done --agent {agent} --thread {thread} --summary ok {flags}")

    def fail(self, thread, agent="w"):
        return self(f"inbox fail --agent {agent} --thread {thread} --summary broke")

    def status(self):
        return self("orch status --run r --limit 0")

    def states(self):
        return {task["task_id"]: task["status"] for task in self.status()["tasks"]}

    def task(self, task):
        return self(f"orch task show --run r --task {task}")["task"]

    def show(self, thread):
        return self(f"inbox show --thread {thread}")

    def events(self):
        return [event["type"] for event in self("orch events --run r --limit 0")["events"]]

    def wait(self, flags="", **how):
        return [(e["type"], e["task_id"]) for e in self(f"orch wait --run r --timeout 0 {flags}", **how)["events"]]
