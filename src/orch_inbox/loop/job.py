"""One claimed thread under the loop: prepare its folder, run the command, and see the attempt to an end."""

import os
from contextlib import closing

from orch_inbox.attempts import claim, finish, folder, lease, mailbox, work
from orch_inbox.clients.trouble import Trouble
from orch_inbox.clock import FOREVER, span
from orch_inbox.core.kinds import Reason
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.reports import news
from orch_inbox.core.rules import budgets, claims, outages, results, supervision
from orch_inbox.core.tables import executions, threads
from orch_inbox.core.usage import Usage
from orch_inbox.errors import OrchError, SentBack
from orch_inbox.loop import outcome
from orch_inbox.loop.execution import Turn
from orch_inbox.loop.settings import Settings
from orch_inbox.processes import lineage
from orch_inbox.processes.output import Log
from orch_inbox.runtime.context import Context
from orch_inbox.text import clip

_START_AGAIN = "Its task was handed back. Put that right, and start the loop again."


class Job:
    def __init__(self, ctx: Context, thread: Thread, settings: Settings) -> None:
        self._ctx = ctx
        self._thread = thread
        self._settings = settings
        self._runner = settings.runner
        self._why = f"The loop of {thread.holder} was stopped."  # if it is handed back
        self._is_to_go_on = False  # in the same folder, after an outage or an interruption

    def run(self) -> None:
        older = lineage.everyone() if self._thread.port is None else None  # else it has run commands before
        try:
            with lease.kept_for(self._ctx, self._thread):
                self._clear_up_after_a_dead_loop()
                self._get_ready()
                while self._thread.live and self._take_a_turn() and self._may_go_on():
                    pass
        except OrchError as error:
            if not error.has_code("thread_finished", "not_found"):  # the leader replaced it, or deleted its run
                self._why = f"The loop of {self._thread.holder} could not go on: {error.message}"
                raise
        finally:
            self._let_go(older)

    def _clear_up_after_a_dead_loop(self) -> None:
        """End what it has left running for this task, and count what its client had used."""
        if self._thread.attempt_no == 1 and not self._thread.port:
            return
        self._ctx.connection.wait(self._has_the_task_to_itself, FOREVER, every=1)
        with self._ctx.read() as tx:
            past = executions.of_task(tx, self._thread.task)
        for row in (row for row in past if not row.ended_at):
            lineage.end(row.thread_id)
            total = row.usage
            if row.session and row.client == self._runner.key:
                others = (each.usage for each in past if each.session == row.session and each is not row)
                total = self._runner.recorded(row.session, self._ctx.caller.env).beyond(sum(others, Usage()))
            with self._ctx.write() as tx:
                row.ended_at, row.ending, row.silent_at = tx.now, "stopped", None
                executions.save(tx, row)
                budgets.charge(tx, row, total)

    def _has_the_task_to_itself(self) -> bool | None:
        """The client of the last attempt may have reported, and not yet said what its turn has cost."""
        with self._ctx.read() as tx:
            unended = {row.thread_id for row in executions.of_task(tx, self._thread.task) if not row.ended_at}
            earlier = tx.get_all(Thread, list(unended - {self._thread.thread_id}))
            return not any(thread.is_under_a_loop(tx.now) for thread in earlier) or None

    def _get_ready(self) -> None:
        thread = self._thread
        if thread.origin == "released" and thread.folder and thread.stage == "working" and not thread.port:
            folder.set_up_again(self._ctx, thread)
        self._thread = claim.ready(self._ctx, thread)

    def _take_a_turn(self) -> bool:
        """Run the command once. True if it is to run again, with news."""
        with self._ctx.read() as tx:
            place = self._thread.place(tx.get(Run, self._thread.run_id))
        if not os.path.isdir(place):
            if not self._thread.folder:  # every other task of the run would fail the same way
                hint = "Give --workspace your own checkout."
                raise OrchError("cannot_start", f"there is no folder {place} here", hint)
            return self._fail("prepare_failed", f"The folder {place} is gone.")
        with closing(Log(self._thread.log or "", self._ctx.secrets())) as log:
            turn = Turn(self._ctx, self._thread, self._settings, log)
            try:
                turn.run()
            except BaseException:
                self._is_to_go_on = bool(turn.reader.session) or turn.was_resumed
                log.write(b"[The loop was stopped.]\n")
                raise
        self._thread = turn.thread
        if turn.reader.has_answered and turn.ending == "exited":
            self._runner.reports_cost = turn.has_a_cost
        return self._conclude(turn)

    def _conclude(self, turn: Turn) -> bool:
        trouble = turn.reader.trouble
        if trouble and turn.ending == "outage":
            return self._wait_out(trouble)
        if not self._thread.live:
            return False
        with self._ctx.write(self._thread.holder) as tx:
            self._thread = thread = threads.latest(tx, self._thread)
            is_back = thread.live and thread.stage == "updating"  # it takes its turn with the others
            if thread.status == "blocked" or thread.is_handed_in or is_back:
                supervision.suspend(tx, thread)
                return False
            has_news = thread.live and mailbox.has_an_unshown_answer(tx, thread)
            stalls = [row for row in executions.of_task(tx, thread.task) if row.ending == "stalled"]
        if trouble and turn.ending == "cannot_start":
            message = f"{self._runner.name} could not start: {clip(self._ctx.redact(trouble.message))}"
            raise OrchError("cannot_start", message, _START_AGAIN)
        if has_news or (turn.ending == "no_session" and turn.was_resumed):
            return True
        if turn.ending != "stalled":
            return self._report(turn)
        silence = span(self._settings.idle_timeout)
        if sum(row.thread_id == thread.thread_id for row in stalls) > 1:
            return self._fail("stalled", f"{self._runner.name} was silent for {silence} or more, twice.")
        return self._tell(news.stalled(silence), is_its_fault=False)

    def _wait_out(self, trouble: Trouble) -> bool:
        said = clip(self._ctx.redact(trouble.message), 300)
        self._why, self._is_to_go_on = f"{self._runner.name} is away: {said}", True
        with self._ctx.write() as tx:
            outage = outages.begin(tx, self._runner.key, self._thread, said, trouble.until)
            pause = outage and span(max(0, outage.until - tx.now))
        if not outage:
            message = f"{self._runner.name} has been away for {span(outages.LONGEST)}, with no end known: {said}"
            raise OrchError("cannot_start", message, _START_AGAIN)
        self._ctx.terminal.display.tell("limited", self._runner.name, f"It is tried again in {pause}. {said}")
        return False

    def _report(self, turn: Turn) -> bool:
        """Report for a command that has ended. A client is told what is wrong with that, and goes on."""
        runner, thread = self._runner, self._thread
        submitted = outcome.of_exit(runner, turn.status, turn.reader, self._ctx.redact, is_review=bool(thread.author))
        may_go_on = bool(turn.reader.session) and thread.own_faults + 1 < supervision.MAX_OWN_FAULTS
        if not may_go_on:
            finish.finish_or_fail(self._ctx, thread, submitted)
        elif submitted["report"].get("reason") == "no_report":
            return self._tell(news.no_report(thread, turn.reader.denied), is_its_fault=True)
        else:
            try:
                finish.finish(self._ctx, thread.holder, thread.thread_id, submitted)
            except SentBack as refusal:
                return self._tell(news.refused(refusal.view()), is_its_fault=True)
        return False

    def _tell(self, words: str, *, is_its_fault: bool) -> bool:
        with self._ctx.write("loop") as tx:
            supervision.leave_news(tx, threads.latest(tx, self._thread), words, is_its_fault=is_its_fault)
        return True

    def _fail(self, reason: Reason, summary: str) -> bool:
        failed = finish.submission(results.report("failed", summary, reason=reason), "exit")
        finish.finish_or_fail(self._ctx, self._thread, failed)
        return False

    def _may_go_on(self) -> bool:
        """Not during an outage, or once the budget is spent. The thread then waits like any that has been answered."""
        with self._ctx.write(self._thread.holder) as tx:
            self._thread = thread = threads.latest(tx, self._thread)
            if not thread.live or budgets.enforce(tx, tx.get(Run, thread.run_id)):
                return False
            if outages.time_to_wait(tx, self._runner.key, thread):
                return False
            claims.touch(tx, thread)
        return True

    def _let_go(self, older: set[int] | None) -> None:
        with self._ctx.read() as tx:
            thread = tx.find(Thread, self._thread.thread_id)
        is_waiting = bool(thread and (thread.has_status("blocked", "answered") or thread.is_handed_in))
        if not is_waiting:  # else a server that set-up has started may be needed again
            lineage.end(self._thread.thread_id, older)
        if thread and (thread.live or thread.folder):
            if thread.status != "done" and not (thread.live and thread.stage == "updating"):
                work.save_if_possible(self._ctx, thread, is_over=not (is_waiting or self._is_to_go_on))
            with self._ctx.write(thread.holder) as tx:
                supervision.let_go(tx, threads.latest(tx, thread), self._why)
