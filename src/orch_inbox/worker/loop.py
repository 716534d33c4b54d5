"""Claims thread after thread, in as many slots as there are jobs."""

import os
import threading
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress

from orch_inbox import installation, options
from orch_inbox.clock import FOREVER, SECOND
from orch_inbox.commands import paging, recovery
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import Agent, Client, Roles
from orch_inbox.commands.worker import claiming, taking
from orch_inbox.core.entities import threads
from orch_inbox.core.lifecycle import holding, tending
from orch_inbox.core.records import Question, Run, Thread
from orch_inbox.core.specs import TIERS
from orch_inbox.core.txn import Txn
from orch_inbox.errors import ConnectionLost, OrchError, invalid
from orch_inbox.options import Option, switch
from orch_inbox.store import location
from orch_inbox.text import first_line
from orch_inbox.typing_lite import Annotated, Data
from orch_inbox.worker.clients import Runner
from orch_inbox.worker.job import Job, Settings
from orch_inbox.worker.tally import Tally


def _tier_and_model(value: str) -> tuple[str, str]:
    tier, model = options.assignment(value)
    return options.one_of(TIERS)(tier), options.word(model)


Words = Annotated[
    Sequence[str],
    Option("-- COMMAND...", "The command to run; with --client, more arguments for it.", many=True, positional=True),
]
Jobs = Annotated[int, Option("N", "How many threads to work on at once. Default: 1.", options.whole_number(1, 64))]
Once = Annotated[bool, switch("Stop after one thread.")]
Drain = Annotated[bool, switch("Stop once the runs have ended. An open question keeps its run going.")]
Models = Annotated[
    Sequence[tuple[str, str]], Option("TIER=MODEL", "The model for tasks of a tier.", _tier_and_model, many=True)
]
LoopLease = Annotated[int, Option("DURATION", "How soon the loop's death is noticed. Default: 15s.", options.duration)]


def work(
    ctx: Context,
    *,
    agent: Agent,
    command: Words = (),
    client: Client | None = None,
    role: Roles = (),
    run: claiming.RunToClaimIn | None = None,
    jobs: Jobs = 1,
    workspace: claiming.Checkout | None = None,
    once: Once = False,
    drain: Drain = False,
    model: Models = (),
    lease: LoopLease = tending.LEASE,
) -> Data:
    """Claim thread after thread, and run an agent client or a command for each, with the brief on stdin.

    Ctrl-C stops the commands and hands their tasks back, without using up an attempt.

    $ inbox work --agent bot --role '*' --drain -- sh -c 'echo "$ORCH_TASK" > "$ORCH_TASK.txt"'
    """
    if not (client or command):
        raise invalid("say what to run: --client NAME, or -- COMMAND", "inbox work --help")
    ctx.workspace = workspace
    settings = settings_for(ctx, Runner.find(client, command, ctx.env.get("PATH")), model)
    loop = Loop(ctx, agent, role, run, settings, lease, once=once, drain=drain)
    if not ctx.json:
        loop.on_idle = _telling_of_questions(ctx)
    return loop.run(1 if once else jobs)


def _telling_of_questions(ctx: Context) -> Callable[[Txn, str | None], None]:
    """A loop that is idle for want of an answer must not look as if it hung."""
    told: dict[str, Question] = {}

    def tell(tx: Txn, run_id: str | None) -> None:
        where = "status = 'open' AND task IS NOT NULL AND ? IN ('', run_id) ORDER BY seq LIMIT 10"
        for question in tx.all(Question, where, run_id or ""):
            if told.setdefault(question.question_id, question) is question:
                waits = (
                    f"Waits for the {question.audience} ({question.question_id[:12]}): {first_line(question.preview)}"
                )
                ctx.display.tell("question", f"{question.run_id}/{question.task_id}", waits)

    return tell


def settings_for(ctx: Context, runner: Runner, models: Models) -> Settings:
    """`inbox` gets a folder of its own, so that putting it on a command's PATH shadows nothing else."""
    ctx.open()
    location.make_hidden_folder(ctx.files)
    installed_as = zlib.crc32(os.fsencode(" ".join(installation.command("inbox"))))
    path = os.path.join(ctx.files, "bin", f"{installed_as:08x}", "inbox")
    installation.write_launcher("inbox", path)
    return Settings(runner, dict(models), path)


class Loop:
    def __init__(
        self,
        ctx: Context,
        agent: str,
        roles: Roles,
        run: str | None,
        settings: Settings,
        lease: int,
        *,
        once: bool,
        drain: bool,
    ) -> None:
        self._ctx = ctx
        self._agent = agent
        self._roles = roles
        self._run = run
        self._settings = settings
        self._lease = lease
        self._once = once
        self._drain = drain
        self._slots: list[Context] = []
        self._faults: list[Exception] = []
        self._tally = Tally()
        self.on_idle: Callable[[Txn, str | None], None] = lambda tx, run_id: None
        self.on_claim: Callable[[Context, Thread], None] = lambda ctx, thread: None

    def run(self, jobs: int, meanwhile: Callable[[Callable[[], bool]], None] | None = None) -> Data:
        """`meanwhile` has the main thread, and is given a way to ask whether the loop is still going."""
        self._slots = [self._ctx.twin() for _ in range(jobs)]
        ended = [threading.Event() for _ in self._slots]  # `join` loses track of a thread after Ctrl-C
        for slot, event in zip(self._slots, ended, strict=True):
            threading.Thread(target=self._serve, args=(slot, event), daemon=True).start()
        interrupted = False
        while not all(event.is_set() for event in ended):
            try:
                if meanwhile and not interrupted:
                    meanwhile(lambda: not all(event.is_set() for event in ended))
                for event in ended:
                    event.wait()
            except KeyboardInterrupt:
                interrupted = True
                self._stop()
        if self._faults:
            raise self._faults[0]
        if interrupted:
            raise OrchError(
                "interrupted", "the loop was stopped, and its tasks handed back", counts=dict(self._tally.counts)
            )
        return paging.fit(
            {"agent": self._agent, "counts": dict(self._tally.counts), "threads": list(self._tally.latest)}
        )

    def _stop(self) -> None:
        for slot in self._slots:
            slot.cancel()

    def _serve(self, ctx: Context, ended: threading.Event) -> None:
        ctx.patience = FOREVER
        try:
            while isinstance(
                thread := ctx.wait(lambda: self._claim(ctx), FOREVER, every=min(5, self._lease / SECOND)), Thread
            ):
                with suppress(ConnectionLost):  # its task was handed back, or will be when the lease runs out
                    self._work_on(ctx, thread)
                if self._once:
                    break
        except KeyboardInterrupt:
            pass
        except Exception as fault:
            self._faults.append(fault)
            self._stop()
        finally:
            ctx.close()
            ended.set()

    def _claim(self, ctx: Context) -> Thread | bool | None:
        """A thread, None to go on waiting, or False when the work is drained."""
        ctx.stop_if_cancelled()
        with ctx.read() as tx:
            queue = taking.queue_for(tx, self._agent, self._roles, self._run)
            recovering = threads.next_recovery_command(tx, queue.run_id)
            if not recovering and not holding.next_to_claim(tx, queue, loop=True):
                self.on_idle(tx, queue.run_id)
                return False if self._drain and _drained(tx, queue.run_id) else None
        if recovering:
            recovery.run_due(ctx, queue.run_id)
            return self._claim(ctx)

        def name_log(tx: Txn, thread: Thread) -> None:
            tx.update(thread, log=os.path.join(ctx.files, "logs", thread.run_id, f"{thread.file_name}.log"))

        return taking.take_one(
            ctx, lambda tx: (holding.next_to_claim(tx, queue, loop=True), queue), self._lease, name_log, loop=True
        )[0]

    def _work_on(self, ctx: Context, thread: Thread) -> None:
        self._tally.begin(ctx, thread, self.on_claim)
        try:
            Job(ctx, thread, self._settings).run()
        finally:
            self._tally.end(ctx, thread)


def _drained(tx: Txn, run_id: str | None) -> bool:
    in_scope = "? IN ('', run_id)"
    return bool(tx.first(Run, in_scope, run_id or "")) and not tx.first(
        Run, f"status = 'active' AND {in_scope}", run_id or ""
    )
