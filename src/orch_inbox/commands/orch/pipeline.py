"""`orch pipeline`"""

from orch_inbox import options, pipeline, text
from orch_inbox.clients import RunnableClient
from orch_inbox.core import views
from orch_inbox.core.tables import runs
from orch_inbox.errors import OrchError
from orch_inbox.loop.options import Models, Tuning, Words
from orch_inbox.options import Option
from orch_inbox.pipeline.state import Review, State
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import NewRun, PlanFile, RunId, Variables
from orch_inbox.typing_lite import Annotated, TypedDict, Unpack, get_args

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
HowToReview = Annotated[Review, Option("HOW", "parallel (default) or sequential.", choices=get_args(Review))]

_AGENT = "pipeline"
_JOBS = 3  # one for each reviewer


class Standing(TypedDict):
    run: views.RunView
    state: State


class Started(Standing):
    resumed: bool


class Exported(TypedDict):
    plan: str


def start(
    ctx: Context,
    *,
    run: NewRun | None = None,
    idea: Idea | None = None,
    spec: SpecFile | None = None,
    preset: Preset | None = None,
    workspace: Folder | None = None,
    review: HowToReview = "parallel",
    plan: PlanFile | None = None,
    var: Variables = (),
    client: RunnableClient | None = None,
    command: Words = (),
    model: Models = (),
    **tuning: Unpack[Tuning],
) -> Started:
    """Start the seven-phase pipeline, or resume the one in the workspace.

    With --client or a command it also runs the workers, and stays to the end.

    $ orch pipeline start --preset react-graphs
    """
    from orch_inbox.loop import person
    from orch_inbox.loop.runner import Runner
    from orch_inbox.loop.slots import Loop
    from orch_inbox.pipeline import banner, launch, sources

    source = sources.choose(idea, spec, preset)
    runner = Runner(client, command, dict(model), ctx.caller.env.get("PATH")) if client or command else None
    found, resumed = launch.create_or_resume(ctx, run, workspace, source, review, plan, dict(var))
    if source and source.turns and not resumed:
        banner.replay(ctx, source.turns)
    if runner:
        workers = Loop(ctx, runner, _AGENT, ["*"], found.run_id, tuning, "drained")
        workers.on_claim = lambda ctx, thread: banner.show(ctx, thread, dict(model))
        workers.run(_JOBS, lambda going: person.attend(ctx, found.run_id, going))
    return {**state(ctx, run=found.run_id), "resumed": resumed}


def state(ctx: Context, *, run: RunId | None = None) -> Standing:
    """Show how far the pipeline has come, phase by phase.

    $ orch pipeline state --run graph-board
    """
    from orch_inbox.pipeline import state_files

    with ctx.read() as tx:
        found = runs.named_or_newest(tx, run)
    if not found.pipeline:
        raise OrchError("wrong_state", f"run {found.run_id} is not a pipeline", f"orch status --run {found.run_id}")
    return {"run": views.run(found), "state": state_files.refresh(ctx.connection.open(), found)}


def export(ctx: Context) -> Exported:
    """Print the pipeline's plan, to change and pass to `pipeline start --plan`.

    $ orch pipeline export
    """
    return {"plan": text.read_file(pipeline.PLAN)}
