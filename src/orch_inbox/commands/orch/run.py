"""`orch run`"""

import gc
import os

from orch_inbox import options
from orch_inbox.attempts import base as bases
from orch_inbox.clock import iso
from orch_inbox.core import graphs, views
from orch_inbox.core.records import Run
from orch_inbox.core.rules import controls
from orch_inbox.core.specs import CheckTimeout, MaxCost, MaxTokens, Reviewer, RunSpec, TaskSpec
from orch_inbox.core.states import TaskStatus
from orch_inbox.core.tables import audit, runs
from orch_inbox.core.transaction import ALL, new_id
from orch_inbox.errors import invalid, require_confirmation
from orch_inbox.options import Option, long_text, switch
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Confirm, Cursor, Limit, NewRun, PlanFile, RunId, Variables
from orch_inbox.store import location
from orch_inbox.typing_lite import (
    TYPE_CHECKING,
    Annotated,
    Literal,
    Mapping,
    NotRequired,
    Sequence,
    TypedDict,
    Unpack,
    cast,
)

if TYPE_CHECKING:
    from orch_inbox.attempts.cleanup import Kept

DryRun = Annotated[bool, switch("Check the plan and show its order, but create nothing.")]


Clear = Annotated[
    Sequence[str],
    Option(
        "KEY",
        "Unset this, as in --clear checks.",
        choices=("goal", "setup", "checks", "review", "check_timeout", "max_cost", "max_tokens"),
        many=True,
    ),
]


class Editable(TypedDict, total=False):
    goal: Annotated[str, long_text("What the whole run is for. Every worker reads it.")]
    base: Annotated[
        str, Option("REF", "What code tasks start from. A branch is followed. Default: the current one.", options.word)
    ]
    setup: Annotated[
        str, Option("COMMAND", "Runs first in each new worktree, say to install dependencies.", options.word)
    ]
    checks: Annotated[
        Sequence[str],
        Option("COMMAND", "Every code task and the merged result must pass it.", options.word, flag="check", many=True),
    ]
    review: Reviewer
    check_timeout: CheckTimeout
    max_cost: MaxCost
    max_tokens: MaxTokens


class Settings(Editable, total=False):
    land: Annotated[
        bool, switch("A task is done only once its work has landed on the result branch, and passed there.")
    ]
    workspace: Annotated[str, Option("DIR", "Where the work happens. Default: the project's root.", options.folder)]
    remote: Annotated[
        str, Option("NAME", "The git remote that carries code results between machines.", options.git_remote)
    ]


class Created(TypedDict):
    dry_run: Literal[False]
    run: views.RunView
    count: int


class PlannedTask(TypedDict):
    task_id: str
    stage: int
    after: list[str]
    assigned_to: str | None


class Planned(paging.Paged):
    dry_run: Literal[True]
    goal: str
    count: int
    stages: int
    tasks: list[PlannedTask]


class RunLine(views.RunView):
    created_at: str
    counts: dict[TaskStatus, int]


class Runs(paging.Paged):
    runs: list[RunLine]


class WholeRun(RunLine):
    base_commit: str | None
    follows: str | None
    base: NotRequired[str]
    checks: NotRequired[list[str]]
    setup: NotRequired[str]
    remote: NotRequired[str]
    land: NotRequired[bool]
    review: NotRequired[str]
    check_timeout: NotRequired[float]
    max_cost: NotRequired[float]
    max_tokens: NotRequired[int]


class OneRun(TypedDict):
    run: WholeRun


class Deleted(TypedDict):
    runs: list[views.RunView]
    kept: "list[Kept]"


def create(
    ctx: Context,
    *,
    run: NewRun | None = None,
    plan: PlanFile | None = None,
    var: Variables = (),
    dry_run: DryRun = False,
    **settings: Unpack[Settings],
) -> Created | Planned:
    """Create a run, and the database if there is none. With --plan, all its tasks too, or nothing.

    $ orch run create --run blog --goal "Publish the launch post"
    $ orch run create --run search --plan plan.toml --var feature=search
    """
    if not plan and (var or dry_run):
        raise invalid("--var and --dry-run need --plan")
    spec = cast(RunSpec, {key: value for key, value in settings.items() if value})
    folder = spec.get("workspace") or location.default_workspace(os.getcwd(), ctx.database)
    tasks: Mapping[str, TaskSpec] = {}
    gc.disable()  # a large plan is millions of objects, none of them garbage
    try:
        if plan:
            from orch_inbox.plans.plan import load

            in_the_plan, tasks = load(plan, dict(var), lands=spec.get("land", False))
            spec = in_the_plan | spec
        if dry_run:
            bases.find(folder, spec, tasks)
            return _order(spec, tasks)
        created = bases.create_run(ctx, run or new_id("run"), spec, folder, tasks)
    finally:
        gc.enable()
    _begin_landing(ctx, created)
    return {"dry_run": False, "run": views.run(created), "count": len(tasks)}


def _begin_landing(ctx: Context, run: Run) -> None:
    if run.tip:
        from orch_inbox.landing import branch

        branch.begin(ctx, run)


def _order(spec: RunSpec, tasks: Mapping[str, TaskSpec]) -> Planned:
    depths = graphs.depths({task_id: task.get("after", ()) for task_id, task in tasks.items()})
    rows: list[tuple[None, PlannedTask]] = []
    for name in sorted(tasks, key=depths.__getitem__)[: paging.to_read(paging.ROWS)]:
        after, to = list(tasks[name].get("after", ()))[: paging.ROWS], tasks[name].get("to")
        rows.append((None, {"task_id": name, "stage": depths[name], "after": after, "assigned_to": to}))

    def reply(shown: list[PlannedTask], paged: paging.Paged) -> Planned:
        goal, stages = spec.get("goal", ""), max(depths.values())
        return {"dry_run": True, "goal": goal, "count": len(tasks), "stages": stages, "tasks": shown, **paged}

    return paging.page(rows, paging.ROWS, None, reply)


def list_(ctx: Context, *, limit: Limit = paging.ROWS, cursor: Cursor = ALL) -> Runs:
    """List the runs, newest first.

    $ orch run list
    """
    with ctx.read() as tx:
        rows = [(run.seq, _line(run)) for run in runs.newest_first(tx, cursor, paging.to_read(limit))]
        return paging.page(rows, limit, runs.count(tx), lambda shown, paged: Runs({"runs": shown, **paged}))


def _line(run: Run) -> RunLine:
    counts = {status: n for status, n in run.task_counts().items() if n}
    return {**views.run(run), "created_at": iso(run.created_at), "counts": counts}


def show(ctx: Context, *, run: RunId) -> OneRun:
    """Show a run's whole goal and its settings.

    $ orch run show --run blog
    """
    with ctx.read() as tx:
        found = runs.require(tx, run)
        base = {"base_commit": found.base_commit, "follows": found.followed_branch()}
        whole = cast(WholeRun, {**_line(found), **runs.spec(tx, found.run_id), **base})
    if "check_timeout" in whole:
        whole["check_timeout"] /= 1000
    return {"run": whole}


def edit(ctx: Context, *, run: RunId, clear: Clear = (), **settings: Unpack[Editable]) -> OneRun:
    """Change a run's goal, base, set-up, checks, review or limits. What you give replaces what it had; the rest stays.

    $ orch run edit --run blog --check "make test"
    """
    changes = cast(RunSpec, {key: value for key, value in settings.items() if value})
    if not (changes or clear):
        raise invalid("there is nothing to change", "orch run edit --help")
    with ctx.read() as tx:
        found = runs.require(tx, run)
    bases.edit_run(ctx, found, changes, clear)
    _begin_landing(ctx, found)
    return show(ctx, run=found.run_id)


def delete(ctx: Context, *, run: RunId, confirm: Confirm = False) -> Deleted:
    """Delete a run with its tasks, threads, events and logs. Its branches and audit trail stay.

    $ orch run delete --run blog --confirm
    """
    from orch_inbox.landing import sweep

    with ctx.write() as tx:
        found = runs.require(tx, run)
        require_confirmation(confirm, f"deleting run {found.run_id} for good")
        if found.has_code and found.status != "done":  # so that their worktrees are saved and removed too
            controls.cancel_run(tx, found, "The run was deleted.")
    _, kept = sweep.remove_worktrees(ctx, found)
    sweep.remove_logs(ctx, found)
    with ctx.write() as tx:
        runs.delete(tx, found)
        audit.record(tx, "run_deleted", found, found.goal)
    sweep.remove_empty_folders(ctx, found)
    return {"runs": [views.run(found)], "kept": kept}
