"""`orch pipeline start`, which with a client or a command also runs the workers and stays to the end."""

import time
from collections.abc import Callable

from orch_inbox import options
from orch_inbox.clock import FOREVER
from orch_inbox.commands import asking
from orch_inbox.commands.context import Context
from orch_inbox.commands.leader import pipeline, pipeline_views
from orch_inbox.commands.leader.runs import NewRun, PlanFile, Variables
from orch_inbox.commands.shared_options import Client
from orch_inbox.core.entities import questions, tasks
from orch_inbox.core.lifecycle import tending
from orch_inbox.core.records import HUMAN, Thread
from orch_inbox.errors import invalid
from orch_inbox.options import Option
from orch_inbox.pipeline import phases, sources
from orch_inbox.text import first_line
from orch_inbox.typing_lite import Annotated, Data
from orch_inbox.worker import loop
from orch_inbox.worker.clients import Runner

AGENT = "pipeline"
_REVIEWERS = 3

Idea = Annotated[
    str, Option("TEXT", "Start from an idea: an interview turns it into a spec.", options.filled, file_twin=True)
]
SpecFile = Annotated[str, Option("FILE", "Start from a spec that is already agreed.", options.word)]
Preset = Annotated[
    str, Option("NAME", "Start from react-graphs, or a folder with spec.md and replay.json.", options.word)
]
Folder = Annotated[
    str, Option("DIR", "An empty or new folder. Default: one named after the run.", options.path, env="DEMO_WORKSPACE")
]
Review = Annotated[str, Option("HOW", "parallel (default) or sequential.", choices=("parallel", "sequential"))]


def start(
    ctx: Context,
    *,
    run: NewRun | None = None,
    idea: Idea | None = None,
    spec: SpecFile | None = None,
    preset: Preset | None = None,
    workspace: Folder | None = None,
    review: Review = "parallel",
    plan: PlanFile | None = None,
    var: Variables = (),
    client: Client | None = None,
    command: loop.Words = (),
    model: loop.Models = (),
    lease: loop.LoopLease = tending.LEASE,
) -> Data:
    """Start the seven-phase pipeline, or resume the one in the workspace.

    With --client or a command it also runs the workers, and stays to the end.

    $ orch pipeline start --preset react-graphs
    """
    given = [
        (read, value)
        for read, value in ((sources.from_idea, idea), (sources.from_spec, spec), (sources.from_preset, preset))
        if value
    ]
    if len(given) > 1:
        raise invalid("give only one of --idea, --spec and --preset")
    source = next((read(value) for read, value in given), None)
    runner = Runner.find(client, command, ctx.env.get("PATH")) if client or command else None
    found, resumed = pipeline.create_or_resume(ctx, run, workspace, source, review, plan, dict(var))
    if source and source.turns and not resumed:
        ctx.display.replay(list(source.turns))
    if runner:
        workers = loop.Loop(
            ctx, AGENT, ["*"], found.run_id, loop.settings_for(ctx, runner, model), lease, once=False, drain=True
        )
        workers.on_claim = lambda ctx, thread: _banner(ctx, thread, dict(model))
        workers.run(_REVIEWERS, lambda going: _attend(ctx, found.run_id, going))
    return pipeline_views.state(ctx, run=found.run_id) | {"resumed": resumed}


def _banner(ctx: Context, thread: Thread, models: dict[str, str]) -> None:
    with ctx.read() as tx:
        spec = tasks.spec(tx, thread.task)
    phase, tier = phases.phase_of(thread.task_id), spec.get("tier", "default")
    number = f"Phase {phases.PHASES.index(phase) + 1} of 7 · " if phase in phases.PHASES else ""
    who = f"role {thread.assigned_to or 'anyone'} · tier {tier}" + (f" ({models[tier]})" if tier in models else "")
    what = spec.get("recovery" if thread.recovery else "body", "")
    ctx.display.banner(f"{number}{thread.title}{' (recovery)' * thread.recovery}", who, first_line(str(what), 200))


def _attend(ctx: Context, run_id: str, going: Callable[[], bool]) -> None:
    """Puts each question for a person to the one at the terminal, or else says where it can be answered."""
    offered: set[tuple[str, int]] = set()
    while going():
        with ctx.read() as tx:
            waiting = [q for q in questions.open_to(tx, run_id, HUMAN, 50) if (q.question_id, q.version) not in offered]
        for question in waiting:
            offered.add((question.question_id, question.version))
            if ctx.prompter:
                ctx.display.close()
                asking.offer_on_terminal(ctx, question, FOREVER, going)
            else:
                ctx.display.tell(
                    "question", question.question_id[:12], f"{question.preview} (`orch question list` shows it)"
                )
        time.sleep(0.1)
