"""Claims thread after thread, in as many slots as there are jobs."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from orch_inbox.attempts import claim, recovery, vacate
from orch_inbox.clock import FOREVER, MINUTE, SECOND, span
from orch_inbox.core.records import Outage, Run, Thread
from orch_inbox.core.reports import attention
from orch_inbox.core.rules import claims, outages, supervision
from orch_inbox.core.tables import landings, runs, threads
from orch_inbox.core.tables.queue import Queue
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import ConnectionLost, OrchError, RemoteAway
from orch_inbox.loop import descriptors
from orch_inbox.loop.job import Job
from orch_inbox.loop.lander import Lander
from orch_inbox.loop.options import Tuning
from orch_inbox.loop.runner import Runner, write_inbox_launcher
from orch_inbox.loop.settings import Settings
from orch_inbox.loop.streak import Streak
from orch_inbox.loop.tally import Tally, Worked
from orch_inbox.runtime.context import Context

Until = Literal["stopped", "one_thread", "drained"]
_IDLE_TIMEOUT = 15 * MINUTE


class _VacateFirst(Exception):
    """Undoes a claim that would make a new worktree, while one is about to be free."""

    def __init__(self, occupant: Thread) -> None:
        self.occupant = occupant


class _Limited(Exception):
    def __init__(self, time_to_wait: int) -> None:
        self.time_to_wait = time_to_wait


class Loop:
    def __init__(
        self,
        ctx: Context,
        runner: Runner,
        agent: str,
        roles: Sequence[str],
        run: str | None,
        tuning: Tuning,
        until: Until,
    ) -> None:
        ctx.connection.open()
        self._ctx = ctx
        idle_timeout, inbox = tuning.get("idle_timeout", _IDLE_TIMEOUT), write_inbox_launcher(ctx.files)
        self._settings = Settings(os.urandom(8).hex(), runner, inbox, idle_timeout, tuning.get("allow", ()))
        if limit := tuning.get("check_timeout"):
            ctx.caller.env = {**ctx.caller.env, "ORCH_CHECK_TIMEOUT": str(limit / SECOND)}
        self._streak = None if tuning.get("keep_going") else Streak()
        self._wanted = (agent, roles, run)
        self._lease = tuning.get("lease", claims.LOOP_LEASE)
        self._until = until
        self._slots: list[Context] = []
        self._faults: list[Exception] = []
        self._tally = Tally(agent)
        self._lander = Lander(ctx, self._tally.tell_endings, self._stop_for)
        self._stuck: OrchError | None = None
        self._last_outage = ""
        self._busy: set[str] = set()
        self._has_spoken = False
        self.on_idle: Callable[[Transaction, str | None], None] = lambda tx, run_id: None
        self.on_claim: Callable[[Context, Thread], None] = lambda ctx, thread: None

    def run(self, jobs: int, meanwhile: Callable[[Callable[[], bool]], None] | None = None) -> Worked:
        """Work until the end. `meanwhile` has the main thread, and a way to ask whether the loop is still going."""
        descriptors.make_room_for(jobs)
        with self._ctx.read() as tx:
            (queue := Queue(*self._wanted)).find_run(tx)
            self._tally.take_over(t for t in threads.held_by(tx, queue.agent) if queue.run_id in (None, t.run_id))
        self._slots = [self._ctx.twin() for _ in range(jobs)]
        ended = [threading.Event() for _ in self._slots]  # `join` loses track of a thread after Ctrl-C
        for slot, event in zip(self._slots, ended, strict=True):
            threading.Thread(target=self._serve, args=(slot, event), daemon=True).start()
        interrupted = False
        while True:
            try:
                if meanwhile and not interrupted:
                    meanwhile(lambda: not all(event.is_set() for event in ended))
                for event in ended:
                    event.wait()
                self._lander.finish()
                break
            except KeyboardInterrupt:
                interrupted = True
                self._stop()
        if self._faults:
            raise self._faults[0]
        self._tally.tell_endings(self._ctx)
        with self._ctx.read() as tx:
            worked = self._tally.reply(tx)
        if interrupted:
            raise OrchError("interrupted", "the loop was stopped, and its tasks handed back", counts=worked["counts"])
        if self._stuck:
            self._stuck.details["worked"] = worked["counts"]
            raise self._stuck
        return worked

    def _stop_for(self, fault: Exception) -> None:
        self._faults.append(fault)
        self._stop()

    def _stop(self) -> None:
        self._lander.cancel()
        for slot in self._slots:
            slot.connection.cancel()

    def _serve(self, ctx: Context, ended: threading.Event) -> None:
        ctx.caller.keeper, ctx.connection.patience = "loop", FOREVER
        queue, every = Queue(*self._wanted, jobs=len(self._slots)), min(5, self._lease / SECOND)
        queue.objection = self._objection
        try:
            while thread := self._next(ctx, queue, every):
                with suppress(ConnectionLost):  # its task was handed back, or will be when the lease runs out
                    self._work_on(ctx, thread)
                if self._until == "one_thread":
                    break
        except KeyboardInterrupt:
            pass
        except Exception as fault:
            self._stop_for(fault)
        finally:
            ctx.close()
            ended.set()

    def _next(self, ctx: Context, queue: Queue, every: float) -> Thread | Literal[False] | None:
        while True:
            try:
                return ctx.connection.wait(lambda: self._claim(ctx, queue), FOREVER, every=every)
            except _Limited as limited:
                ctx.connection.wait(lambda: self._is_free_to_try(ctx), min(limited.time_to_wait, round(every * SECOND)))

    def _is_free_to_try(self, ctx: Context) -> bool | None:
        with ctx.read() as tx:
            return not outages.time_to_wait(tx, self._settings.runner.key) or None

    def _objection(self, run: Run) -> OrchError | None:
        runner = self._settings.runner
        if run.cost_limit is None or run.token_limit is not None or runner.reports_cost:
            return None
        message = f"run {run.run_id} has only --max-cost, and {runner.name} reports no cost; no more of it was claimed"
        return OrchError("cannot_start", message, f"orch run edit --run {run.run_id} --max-tokens N")

    def _claim(self, ctx: Context, queue: Queue) -> Thread | Literal[False] | None:
        """Return a thread, None to go on waiting, or False when the work is drained."""
        ctx.connection.stop_if_cancelled()
        with ctx.read() as tx:
            running_out = supervision.running_out(tx, queue.agent)
        if running_out:
            with ctx.write(queue.agent) as tx:
                for waiting in supervision.running_out(tx, queue.agent):
                    claims.renew(tx, waiting)
        with ctx.read() as tx:
            queue.find_run(tx)
            queue.takes_turns = bool(outage := tx.find(Outage, self._settings.runner.key))
            recovering = recovery.is_due(tx, queue.run_id)
            if is_landing := bool(landings.runs_with_some_due(tx, queue.run_id)):
                self._lander.start(queue.run_id)
            if not (recovering or (next_one := claims.next_to_claim(tx, queue, "loop"))):
                self.on_idle(tx, queue.run_id)
                return False if self._until == "drained" and self._is_drained(ctx, tx, queue, is_landing) else None
            if not recovering and next_one and tx.get(Run, next_one.run_id).tip:
                self._lander.start(queue.run_id)
            if outage and not recovering and (time_to_wait := outages.time_to_wait(tx, outage.client)):
                self._tell_of(outage, ctx, time_to_wait)
                raise _Limited(time_to_wait)
        if recovering and recovery.run_due(ctx, queue.run_id):
            return self._claim(ctx, queue)

        def name_log(tx: Transaction, thread: Thread) -> Thread:
            if thread.folder and not os.path.isdir(thread.folder) and (occupied := vacate.due(tx, thread.run_id)):
                raise _VacateFirst(occupied[0])
            if time_to_wait := outages.time_to_wait(tx, self._settings.runner.key, thread):  # another slot was first
                raise _Limited(time_to_wait)
            thread.log = os.path.join(ctx.files, "logs", thread.run_id, f"{thread.file_name}.log")
            tx.save(thread)
            return thread

        try:
            return claim.take(ctx, queue, self._lease, name_log)
        except _VacateFirst as first:
            vacate.vacate(ctx, first.occupant)
            return self._claim(ctx, queue)
        except RemoteAway as away:  # the wait looks again in a few seconds
            if away.message != self._last_outage:
                ctx.terminal.display.tell("waiting", "git", away.message)
            self._last_outage = away.message
            return None
        except OrchError as error:
            if error.has_code("cannot_start") and self._busy:  # one run's trouble stops no work for another
                return None
            raise

    def _tell_of(self, outage: Outage, ctx: Context, time_to_wait: int) -> None:
        """A loop that starts during an outage would look hung."""
        if not self._has_spoken:
            self._has_spoken = True
            said = f"It is tried again in {span(time_to_wait)}, or on `orch resume`. {outage.reason}"
            ctx.terminal.display.tell("limited", self._settings.runner.name, said)

    def _is_drained(self, ctx: Context, tx: Transaction, queue: Queue, is_landing: bool) -> bool:
        if runs.have_ended(tx, queue.run_id):
            return True
        active = runs.active(tx, queue.run_id)
        if not active or is_landing or not all(attention.is_at_a_standstill(tx, run) for run in active):
            return False
        overview = attention.overview(tx, active[0], ctx.command_line)
        message = f"run {active[0].run_id} cannot go on: {overview['attention'][0]['summary']}"
        self._stuck = OrchError("needs_leader", message, overview["attention"][0]["command"], **overview)
        return True

    def _work_on(self, ctx: Context, thread: Thread) -> None:
        self._has_spoken = True
        self._busy.add(thread.thread_id)
        self._tally.begin(ctx, thread, self.on_claim)
        try:
            Job(ctx, thread, self._settings).run()
        finally:
            self._busy.discard(thread.thread_id)
            ended = self._tally.end(ctx, thread)
        if self._streak and ended:
            self._streak.note(ended)
