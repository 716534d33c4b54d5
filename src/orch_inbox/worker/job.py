"""One claimed thread under the loop: prepare its folder, run the command, and see the attempt to an end."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import Event

from orch_inbox import jsontext
from orch_inbox.clock import FOREVER, SECOND
from orch_inbox.commands import folders
from orch_inbox.commands.context import Context
from orch_inbox.commands.lease import Keeper, child_environment
from orch_inbox.commands.worker import reporting, showing, taking
from orch_inbox.core.entities import messages, questions, tasks, threads
from orch_inbox.core.lifecycle import holding, tending
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Data
from orch_inbox.worker import outcome
from orch_inbox.worker.clients import Needs, Runner
from orch_inbox.workspace import process

TIME_TO_EXIT = 30 * SECOND
_COULD_NOT_START = "could not start"


@dataclass(frozen=True)
class Settings:
    runner: Runner
    models: Mapping[str, str]
    inbox: str
    has_run: Event = field(default_factory=Event)  # the command has once exited 0, so it is installed


class Job:
    def __init__(self, ctx: Context, thread: Thread, settings: Settings) -> None:
        self._ctx = ctx
        self._thread = thread
        self._settings = settings
        self._agent = thread.claimed_by or ""
        self._answers_in_brief: set[str] = set()

    def run(self) -> None:
        ctx, why = self._ctx, f"The loop of {self._agent} was stopped."
        try:
            with Keeper(ctx, self._thread, tending.heartbeat):
                self._thread = taking.ready_folder(ctx, self._thread)
                while self._thread.live and self._run_command():
                    pass
        except OrchError as error:
            if error.code not in ("thread_finished", "not_found"):  # the leader replaced it, or deleted its run
                why = f"The loop of {self._agent} could not go on: {error.message}"
                raise
        finally:
            self._let_go(why)

    def _run_command(self) -> bool:
        """True if it must run again at once, for an answer that came too late for it to see."""
        ctx, runner = self._ctx, self._settings.runner
        with ctx.read() as tx:
            described = showing.describe(ctx, tx, tx.get(Thread, self._thread.thread_id))
            spec = tasks.spec(tx, self._thread.task)
            workspace = self._thread.repository(tx.get(Run, self._thread.run_id))
            self._answers_in_brief = self._unshown_answers(tx)
            if seen := messages.unshown(tx, self._thread):
                ctx.once_shown(lambda tx: messages.mark_shown(tx, self._thread, seen[-1]))
        log_path, tier = self._thread.log or "", spec.get("tier", "default")
        if not os.path.isdir(folder := described["workspace"]["path"]):
            if not self._thread.folder:  # every other task of the run would fail the same way
                raise OrchError(
                    "cannot_start", f"there is no folder {folder} here", "Give --workspace your own checkout."
                )
            self._report(holding.result("failed", f"The folder {folder} is gone.", reason="prepare_failed"))
            return False
        needs = Needs(
            folder=folder,
            database_folder=ctx.files if ctx.db.is_remote else os.path.dirname(ctx.database),
            inbox=self._settings.inbox,
            checks=spec.get("checks", ()),
            model=self._settings.models.get(tier),
            last_message=f"{log_path}.last",
            guard=runner.carry_guard(workspace, folder, ctx.env),
        )
        env = child_environment(ctx, self._thread) | {"ORCH_TIER": tier, "ORCH_MODEL": needs.model or ""}
        env["PATH"] = os.pathsep.join((os.path.dirname(needs.inbox), env.get("PATH", os.defpath)))
        os.makedirs(os.path.dirname(log_path), exist_ok=True)
        with ExitStack() as stack:
            log = stack.enter_context(open(log_path, "a+b")).fileno()
            brief = stack.enter_context(tempfile.TemporaryFile(dir=os.path.dirname(log_path), buffering=0))
            brief.write(described["brief"].encode())
            brief.seek(0)
            start = os.fstat(log).st_size
            group = process.Group(runner.argv(needs), needs.folder, env, brief.fileno(), log, ctx.wake)
            try:
                ctx.output_written()
                self._watch(group)
            finally:
                group.end()
            if (status := group.status or 0) == 0:
                self._settings.has_run.set()
            if os.path.exists(needs.last_message):  # Codex's log echoes the brief, whose words are not its verdict
                last_message = stack.enter_context(open(needs.last_message, "rb")).fileno()
                os.unlink(needs.last_message)
                log, start = (log, start) if status else (last_message, 0)
            return self._conclude(status, log, start)

    def _watch(self, group: process.Group) -> None:
        def look() -> bool | None:
            exited = group.status is not None  # first, so that a report just before the exit is not missed
            with self._ctx.read() as tx:
                self._thread = threads.require(tx, self._thread.thread_id)
            if self._thread.handed_in and self._thread.status != "blocked":
                reporting.finish_or_fail(self._ctx, self._thread, jsontext.loads(self._thread.handed_in), verified=True)
                return look()
            return exited or not self._thread.live or None

        self._ctx.wait(look, FOREVER)
        if group.status is None:
            with self._ctx.read() as tx:
                ended_it_itself = messages.of_kind(tx, self._thread.thread_id, "result")
            if ended_it_itself:
                self._ctx.wait(lambda: group.status, TIME_TO_EXIT)

    def _conclude(self, status: int, output: int, start: int) -> bool:
        if not self._thread.live:
            return False
        with self._ctx.read() as tx:
            asked = questions.latest_on(tx, self._thread.task, self._thread.thread_id)
        if asked:
            with self._ctx.write(self._agent) as tx:
                self._thread = threads.require(tx, self._thread.thread_id)
                if self._thread.status == "blocked":
                    tending.suspend(tx, self._thread)
                    return False
                if self._thread.live and self._unshown_answers(tx) - self._answers_in_brief:
                    holding.touch(tx, self._thread)
                    return True
        runner = self._settings.runner
        if runner.could_not_start(status, said := process.tail(output, start)) and (
            runner.client or self._first_sign_of_trouble()
        ):
            message = f"{runner.name} {_COULD_NOT_START} ({process.describe_exit(status)}): {said}"
            raise OrchError(
                "cannot_start", message, "Its task was handed back. Put that right, and start the loop again."
            )
        self._report(outcome.of_exit(runner.name, status, output, start, must_report=bool(runner.client)))
        return False

    def _first_sign_of_trouble(self) -> bool:
        """A plain command also exits 127 when one task's script is at fault, and that must not stop every loop."""
        with self._ctx.read() as tx:
            attempts = threads.of_task(tx, self._thread.task)
        return not self._settings.has_run.is_set() and not any(_COULD_NOT_START in (a.summary or "") for a in attempts)

    def _report(self, result: Data) -> None:
        reporting.finish_or_fail(self._ctx, self._thread, result)

    def _unshown_answers(self, tx: Txn) -> set[str]:
        asked = [q for q in questions.of_task(tx, self._thread.task) if q.thread_id == self._thread.thread_id]
        return {question.question_id for question in asked if question.status == "answered" and not question.shown}

    def _let_go(self, why: str) -> None:
        with self._ctx.read() as tx:
            thread = tx.find(Thread, self._thread.thread_id)
        if thread and (thread.live or thread.folder):
            if thread.status != "done":
                folders.save_if_possible(self._ctx, thread)
            with self._ctx.write(self._agent) as tx:
                tending.let_go(tx, tx.get(Thread, thread.thread_id), why)
