"""One claimed thread under the loop: prepare its folder, run the command, and see the attempt to an end."""

import os
import tempfile
from contextlib import ExitStack
from typing import NamedTuple

from orch_inbox.attempts import children, claim, finish, lease, mailbox, steps, work
from orch_inbox.clients.adapter import Needs
from orch_inbox.clock import FOREVER, SECOND
from orch_inbox.core.kinds import Ending, Tier
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.rules import claims, results, supervision
from orch_inbox.core.shapes import Submission
from orch_inbox.core.tables import executions, messages, runs, tasks, threads
from orch_inbox.errors import OrchError
from orch_inbox.loop import outcome
from orch_inbox.loop.runner import Runner
from orch_inbox.processes import output
from orch_inbox.processes.group import Group
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.runtime.context import Context

TIME_TO_EXIT = 30 * SECOND


class Settings(NamedTuple):
    loop_id: str
    runner: Runner
    inbox: str


class Job:
    def __init__(self, ctx: Context, thread: Thread, settings: Settings) -> None:
        self._ctx = ctx
        self._thread = thread
        self._settings = settings
        self._runner = settings.runner

    def run(self) -> None:
        why = f"The loop of {self._thread.holder} was stopped."
        try:
            with lease.kept_for(self._ctx, self._thread):
                self._thread = claim.ready(self._ctx, self._thread)
                while self._thread.live and self._run_command():
                    pass
        except OrchError as error:
            if not error.has_code("thread_finished", "not_found"):  # the leader replaced it, or deleted its run
                why = f"The loop of {self._thread.holder} could not go on: {error.message}"
                raise
        finally:
            self._let_go(why)

    def _run_command(self) -> bool:
        """Run it once. True if it must run again at once, for an answer that came too late for it to see."""
        ctx, log_path = self._ctx, self._thread.log or ""
        with ctx.read() as tx:
            run, spec = tx.get(Run, self._thread.run_id), tasks.spec(tx, self._thread.task)
            checks = runs.checks_for(tx, self._thread, spec)
        if not os.path.isdir(folder := self._thread.place(run)):
            if not self._thread.folder:  # every other task of the run would fail the same way
                raise OrchError(
                    "cannot_start", f"there is no folder {folder} here", "Give --workspace your own checkout."
                )
            gone = results.report("failed", f"The folder {folder} is gone.", reason="prepare_failed")
            self._report(finish.submission(gone, "exit"))
            return False
        tier = spec.get("tier", "default")
        needs = Needs(
            folder=folder,
            database_folder=ctx.files if ctx.connection.database.is_remote else os.path.dirname(ctx.database),
            inbox=self._settings.inbox,
            checks=checks,
            model=self._runner.models.get(tier),
            last_message=f"{log_path}.last",
            guard=self._runner.carry_guard(self._thread.repository(run), folder, ctx.caller.env),
        )
        os.makedirs(os.path.dirname(log_path), exist_ok=True)
        with ExitStack() as stack:
            log = stack.enter_context(open(log_path, "a+b")).fileno()
            start = os.fstat(log).st_size
            status = self._execute(run, needs, tier, log, start)
            if os.path.exists(needs.last_message):  # its log echoes the brief, whose words are not its verdict
                last_message = stack.enter_context(open(needs.last_message, "rb")).fileno()
                os.unlink(needs.last_message)
                log, start = (log, start) if status else (last_message, 0)
            return self._conclude(status, log, start)

    def _execute(self, run: Run, needs: Needs, tier: Tier, log: int, start: int) -> int:
        """Start the command and see it end, as one execution. Returns its exit status."""
        ctx, runner = self._ctx, self._runner
        with ctx.write() as tx:
            threads.reserve_ports(tx, run, thread := threads.latest(tx, self._thread))
            briefing = mailbox.deliver_brief(ctx, tx, thread)
            for mark in ctx.take_marks():  # now, or a quick `done` would find them unread; every brief repeats them
                mark(tx)
            stopped_a_loop = any(past.ending == "cannot_start" for past in executions.of_task(tx, self._thread.task))
            execution = executions.begin(tx, self._thread, self._settings.loop_id, runner.client)
        env = children.environment(ctx, run, thread) | {"ORCH_TIER": tier, "ORCH_MODEL": needs.model or ""}
        env["PATH"] = os.pathsep.join((os.path.dirname(needs.inbox), env.get("PATH", os.defpath)))
        ending: Ending = "stopped"
        status = 0
        try:
            with tempfile.TemporaryFile(dir=os.path.dirname(needs.last_message), buffering=0) as brief:
                brief.write(briefing["brief"].encode())
                brief.seek(0)
                group = Group(runner.argv(needs), needs.folder, env, brief.fileno(), log, ctx.connection.wake)
            try:
                self._watch(group)
                ending = "stopped" if group.status is None else "exited"
            finally:
                group.end()
            if not (status := group.status or 0):
                runner.has_worked.set()
            # A plain command also exits 127 when one task's script is at fault, and that must not stop every loop.
            suspect = runner.client or not (runner.has_worked.is_set() or stopped_a_loop)
            if (
                suspect
                and self._thread.status == "claimed"
                and runner.could_not_start(status, said := output.tail(log, ctx.redact, start))
            ):
                ending = "cannot_start"
                message = f"{runner.name} could not start ({describe_exit(status)}): {said}"
                raise OrchError(
                    "cannot_start", message, "Its task was handed back. Put that right, and start the loop again."
                )
            return status
        finally:
            with ctx.write() as tx:
                executions.end(tx, execution, ending, None if ending == "stopped" else status)

    def _watch(self, group: Group) -> None:
        """Wait for the command to exit or the thread to end, taking the steps that its `done` leaves to the loop."""

        def look() -> bool | None:
            exited = group.status is not None  # first, so that a report just before the exit is not missed
            with self._ctx.read() as tx:
                self._thread = threads.latest(tx, self._thread)
            while steps.is_for_the_loop(self._thread):
                self._thread = steps.take_step(self._ctx, self._thread)
            return exited or not self._thread.live or None

        self._ctx.connection.wait(look, FOREVER)
        if group.status is None:
            with self._ctx.read() as tx:
                ended_it_itself = messages.result_of(tx, self._thread.thread_id)
            if ended_it_itself:
                self._ctx.connection.wait(lambda: group.status, TIME_TO_EXIT)

    def _conclude(self, status: int, log: int, start: int) -> bool:
        if not self._thread.live:
            return False
        with self._ctx.write(self._thread.holder) as tx:
            self._thread = threads.latest(tx, self._thread)
            is_back = self._thread.live and self._thread.stage == "updating"  # it takes its turn with the others
            if self._thread.status == "blocked" or self._thread.is_handed_in or is_back:
                supervision.suspend(tx, self._thread)
                return False
            if self._thread.live and mailbox.has_an_unshown_answer(tx, self._thread):
                claims.touch(tx, self._thread)
                return True
        name, is_client, is_review = self._runner.name, bool(self._runner.client), bool(self._thread.author)
        self._report(
            outcome.of_exit(name, status, log, start, self._ctx.redact, is_client=is_client, is_review=is_review)
        )
        return False

    def _report(self, submitted: Submission) -> None:
        finish.finish_or_fail(self._ctx, self._thread, submitted)

    def _let_go(self, why: str) -> None:
        with self._ctx.read() as tx:
            thread = tx.find(Thread, self._thread.thread_id)
        if thread and (thread.live or thread.folder):
            if thread.status != "done" and not (thread.live and thread.stage == "updating"):
                work.save_if_possible(self._ctx, thread, is_over=not thread.has_status("blocked", "answered"))
            with self._ctx.write(thread.holder) as tx:
                supervision.let_go(tx, threads.latest(tx, thread), why)
