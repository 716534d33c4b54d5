"""One start of a loop's command: giving it its prompt, watching it, and recording what it does and uses."""

import os
import tempfile
import time

from orch_inbox import jsontext
from orch_inbox.attempts import children, mailbox, steps
from orch_inbox.clients.adapter import Needs
from orch_inbox.clients.trouble import Trouble
from orch_inbox.clock import FOREVER, SECOND
from orch_inbox.core.kinds import Ending
from orch_inbox.core.records import Execution, Run, Thread
from orch_inbox.core.rules import budgets, outages
from orch_inbox.core.tables import executions, messages, runs, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.core.usage import Usage
from orch_inbox.loop.settings import Settings
from orch_inbox.processes import lineage
from orch_inbox.processes.group import Group
from orch_inbox.processes.output import Log
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.runtime.context import Context
from orch_inbox.text import first_line

TIME_TO_EXIT = 30.0  # seconds
TEMPORARY_FAILURE = 75  # sysexits.h
_LONGER_IN_A_TOOL = 4
_TIME_TO_MEET_AN_OUTAGE = 60.0  # seconds
_BETWEEN_NOTES = 1.0  # seconds


class Turn:
    """After `run`, its fields say how it ended."""

    def __init__(self, ctx: Context, thread: Thread, settings: Settings, log: Log) -> None:
        self._ctx, self._settings, self._runner, self.thread = ctx, settings, settings.runner, thread
        self._log = log
        self.reader = self._runner.reader(log.write, ctx.connection.wake, ctx.redact)
        self.ending: Ending = "stopped"
        self.status = 0
        self.was_resumed = False
        self._began_at = self._ended_at = self._noted_at = self._counted_at = time.monotonic()
        self._noted: object = None
        self._recorded = Usage()  # by the client, of the whole session
        self._is_probing = True  # until the model has been seen to answer

    def run(self) -> None:
        run, prompt = self._begin()
        older = lineage.everyone()
        try:
            needs, env = self._needs(run)
            with tempfile.TemporaryFile(dir=os.path.dirname(self.thread.log or ""), buffering=0) as stdin:
                stdin.write(prompt.encode())
                stdin.seek(0)
                argv, wake = self._runner.argv(needs), self._ctx.connection.wake
                group = Group(argv, needs.folder, env, stdin.fileno(), self.reader.sinks, wake)
            try:
                self._ctx.connection.wait(lambda: self._look(group), FOREVER, every=self._tick())
            finally:
                has_exited = group.status is not None
                group.end(self._runner.driver.stop_signal)
                lineage.end(env[lineage.VARIABLE], older)
                self.reader.finish()
            self._judge(group.status or 0 if has_exited else None)
        finally:
            self._read_the_records()
            with self._ctx.write() as tx:
                self._note(tx, is_over=True)

    @property
    def has_a_cost(self) -> bool:
        return self._usage().cost is not None

    def _tick(self) -> float:
        return min(_BETWEEN_NOTES, self._settings.idle_timeout / SECOND / 4)

    def _begin(self) -> tuple[Run, str]:
        ctx, runner = self._ctx, self._runner
        with ctx.write() as tx:
            run, thread = tx.get(Run, self.thread.run_id), threads.latest(tx, self.thread)
            threads.reserve_ports(tx, run, thread)
            self.thread, folder, past = thread, thread.place(run), executions.of_task(tx, thread.task)
            last = _to_resume(past, thread, runner.key, folder) if runner.can_resume else None
            self._before = sum((each.usage for each in past if last and each.session == last.session), Usage())
            self._has_stopped_a_loop = any(each.ending == "cannot_start" for each in past)
            prompt = mailbox.deliver_news(ctx, tx, thread) if last else mailbox.deliver_brief(ctx, tx, thread)["brief"]
            for mark in ctx.take_marks():  # now, or a quick `done` would find them unread
                mark(tx)
            session = last.session if last else None
            self._row = executions.begin(tx, thread, self._settings.loop_id, runner.key, folder, session)
        self.was_resumed = bool(last)
        if last:
            self._log.write(f"\n[Its session goes on, with this news.]\n{prompt}\n".encode())
        return run, prompt

    def _needs(self, run: Run) -> tuple[Needs, dict[str, str]]:
        ctx, runner, thread, folder = self._ctx, self._runner, self.thread, self._row.folder
        with ctx.read() as tx:
            checks = runs.checks_for(tx, thread, spec := tasks.spec(tx, thread.task))
        tier = spec.get("tier", "default")
        needs = Needs(
            folder=folder,
            database_folder=ctx.files if ctx.connection.database.is_remote else os.path.dirname(ctx.database),
            inbox=self._settings.inbox,
            checks=checks,
            model=runner.models.get(tier),
            guard=runner.carry_guard(thread.repository(run), folder, ctx.caller.env),
            allowed=self._settings.allowed,
            session=self._row.session,
            longest_call=self._settings.idle_timeout * _LONGER_IN_A_TOOL,
            path=ctx.caller.env.get("PATH", os.defpath),
        )
        env = runner.driver.environment(needs) | children.environment(ctx, run, thread)
        env |= {"ORCH_TIER": tier, "ORCH_MODEL": needs.model or "", lineage.VARIABLE: f"{thread.thread_id}/command"}
        env["PATH"] = os.pathsep.join((os.path.dirname(needs.inbox), needs.path))
        return needs, env

    def _look(self, group: Group) -> bool | None:
        """True once there is no more to wait for. It takes the steps that the command's `done` leaves to the loop."""
        has_exited, reader = group.status is not None, self.reader  # first, so that a last report is not missed
        with self._ctx.read() as tx:
            was_live, self.thread = self.thread.live, threads.latest(tx, self.thread)
            is_ended_by_another = not self.thread.live and not messages.result_of(tx, self.thread.thread_id)
        while steps.is_for_the_loop(self.thread):
            self.thread = steps.take_step(self._ctx, self.thread)
        if has_exited or is_ended_by_another or reader.must_stop:
            return True
        now = time.monotonic()
        if was_live and not self.thread.live:
            self._ended_at = now
        if self.thread.status == "blocked" and not self.thread.is_handed_in:  # it may be waiting for the answer
            reader.heard_at = now
        self._note_if_changed(now)
        if not self.thread.live:
            return now - self._ended_at > TIME_TO_EXIT or None
        if reader.is_over and now - reader.heard_at > min(TIME_TO_EXIT, self._patience()):
            return True
        if self._runner.client and now - reader.heard_at > self._patience():
            self.ending = "stalled"
        return self.ending == "stalled" or None

    def _patience(self) -> float:
        return self._settings.idle_timeout / SECOND * (_LONGER_IN_A_TOOL if self.reader.tools else 1)

    def _judge(self, status: int | None) -> None:
        """`status` is None if we stopped it."""
        reader, runner = self.reader, self._runner
        self.status = status or 0
        if not runner.client and status == TEMPORARY_FAILURE:
            said = reader.tail.text(self._ctx.redact).rpartition("\n")[2]
            reader.trouble = Trouble("outage", said or f"It exited {status}.")
        # A plain command also exits 127 when one task's script is at fault, and that must not stop every loop.
        is_suspect = runner.client or not (runner.has_worked.is_set() or self._has_stopped_a_loop)
        if status and is_suspect and runner.could_not_start(status, said := reader.tail.text(self._ctx.redact)):
            reader.trouble = reader.trouble or Trouble("hopeless", f"It {describe_exit(status)}: {said}")
        if reader.trouble and reader.trouble.kind != "error":
            self.ending = _ENDINGS[reader.trouble.kind]
        elif self.ending != "stalled" and (status is not None or reader.is_over):
            self.ending = "exited"
        if status == 0:
            runner.has_worked.set()

    def _read_the_records(self) -> None:
        if session := self.reader.session:
            self._recorded = self._runner.recorded(session, self._ctx.caller.env)

    def _usage(self) -> Usage:
        """Running totals also make up for what an earlier execution of the session could not report."""
        return self.reader.usage.at_least(self.reader.session_usage.at_least(self._recorded).beyond(self._before))

    def _note_if_changed(self, now: float) -> None:
        """What it has used is written at once, since the loop may be killed. What it is doing can wait a moment."""
        reader = self.reader
        if self._runner.driver.records_are_cheap and now - self._counted_at >= _BETWEEN_NOTES:
            self._read_the_records()
            self._counted_at = now
        is_urgent = (reader.session or self._row.session, self._usage().figures()) != (
            self._row.session,
            self._row.usage.figures(),
        )
        is_due = now - self._noted_at >= self._tick() and self._noted != (reader.heard_at, reader.activity)
        if is_urgent or is_due or (self._is_probing and self._is_back()):
            with self._ctx.write() as tx:
                self._note(tx, is_over=False)

    def _is_back(self) -> bool:
        """Whether the model is known to answer. A plain command shows that only by going on."""
        has_gone_on = not self._runner.client and time.monotonic() - self._began_at > _TIME_TO_MEET_AN_OUTAGE
        return self.reader.has_answered or (has_gone_on and not self.reader.trouble)

    def _note(self, tx: Transaction, *, is_over: bool) -> None:
        reader, row, redact = self.reader, self._row, self._ctx.redact
        self._noted_at, self._noted = time.monotonic(), (reader.heard_at, reader.activity)
        heard_at = tx.now - round((self._noted_at - reader.heard_at) * SECOND)
        if not is_over:
            doing = reader.activity or reader.tail.text(redact).rpartition("\n")[2]
            if (activity := first_line(redact(doing[:20_000]).replace("\0", ""), 200) or None) != row.activity:
                row.activity, row.active_at = activity, heard_at
            row.silent_at = None if self._runner.client else heard_at + self._settings.idle_timeout
        else:
            row.ended_at, row.ending, row.silent_at = tx.now, self.ending, None
            row.exit_status = None if self.ending == "stopped" else self.status
        row.session = None if self.ending == "no_session" else reader.session or row.session
        row.denied = jsontext.dumps([redact(what) for what in reader.denied]) if reader.denied else None
        executions.save(tx, row)
        budgets.charge(tx, row, self._usage())
        if self._is_probing and (self._is_back() or self.ending == "exited"):
            self._is_probing = False
            outages.end(tx, self._runner.key, self.thread)


_ENDINGS: dict[str, Ending] = {"outage": "outage", "hopeless": "cannot_start", "no_session": "no_session"}


def _to_resume(past: list[Execution], thread: Thread, key: str, folder: str) -> Execution | None:
    """A conversation goes on within its thread, and into the one that replaces a thread that was cut off."""
    last = past[-1] if past else None
    if not (last and last.session and (last.client, last.folder) == (key, folder)):
        return None
    is_a_sequel = thread.origin == "released" and executions.was_cut_off(last)
    return last if last.thread_id == thread.thread_id or is_a_sequel else None
