"""Creating or resuming the pipeline's run."""

import hashlib
import os
import time

from orch_inbox import jsontext, pipeline
from orch_inbox.commands.context import Context
from orch_inbox.commands.leader import planning
from orch_inbox.core import graphs, specs
from orch_inbox.core.lifecycle import steering
from orch_inbox.core.records import Run, Task
from orch_inbox.errors import OrchError, invalid
from orch_inbox.pipeline import folder as folders
from orch_inbox.pipeline import phases
from orch_inbox.pipeline.sources import Source
from orch_inbox.plans import plan as plans
from orch_inbox.typing_lite import Mapping


def create_or_resume(
    ctx: Context,
    run_id: str | None,
    workspace: str | None,
    source: Source | None,
    review: str,
    plan_file: str | None,
    variables: Mapping[str, str],
) -> tuple[Run, bool]:
    """The run, and whether it was there before."""
    name = run_id or (source and source.slug)
    folder = workspace or os.path.abspath(name or ".")
    if owner := folders.database_of(folder):
        ctx.default_to(owner)
    if existing := _existing(ctx, run_id, folder, named_folder=bool(workspace)):
        _resume(ctx, existing, source)
        return existing, True
    if not (source and name):
        raise invalid(
            "there is no pipeline to resume here; give --idea, --spec or --preset", "orch pipeline start --help"
        )
    provided = {"name": source.name, "slug": source.slug, "idea": source.idea, "date": time.strftime("%Y-%m-%d")}
    plan = plans.load(plan_file or pipeline.PLAN, variables, provided)
    _adapt(plan, interview=source.spec is None, sequential=review == "sequential")
    folders.require_unused(folder, ctx.database)
    name = run_id or _free_name(ctx, name)
    folders.prepare(folder, ctx.database, source.spec)
    settings = {"name": source.name, "slug": source.slug, "review": review, "source": _digest(source)}
    return planning.create(ctx, name, plan, folder, jsontext.dumps(settings)), False


def _existing(ctx: Context, run_id: str | None, folder: str, *, named_folder: bool) -> Run | None:
    try:
        ctx.open()
    except OrchError as error:
        if error.code == "no_database":
            return None
        raise
    with ctx.read() as tx:
        named = tx.find(Run, run_id) if run_id else None
        same_folder = [
            run
            for run in tx.all(Run, "pipeline IS NOT NULL")
            if os.path.realpath(run.workspace) == os.path.realpath(folder)
        ]
    held = same_folder[-1] if same_folder and folders.database_of(folder) else None
    if named and (not named.pipeline or (named_folder and not (held and held.run_id == named.run_id))):
        raise OrchError(
            "already_exists", f"run {named.run_id} exists, and is not this folder's pipeline", "Give another --run."
        )
    return named or held


def _free_name(ctx: Context, slug: str) -> str:
    ctx.open(create=True)
    with ctx.read() as tx:
        name, number = slug, 1
        while tx.find(Run, name):
            name = f"{slug}-{(number := number + 1)}"
    return name


def _resume(ctx: Context, run: Run, source: Source | None) -> None:
    if source and _digest(source) != jsontext.loads(run.pipeline or "")["source"]:
        message = f"{run.workspace} holds pipeline {run.run_id}, which was started from another idea or spec"
        raise OrchError(
            "already_exists", message, "Leave that out to resume it, or give another --workspace and --run."
        )
    with ctx.write() as tx:
        for task in tx.all(Task, "run_id = ? AND status IN ('failed', 'parked')", run.run_id):
            steering.retry(tx, task, None, None, force=False, fresh=False)


def _digest(source: Source) -> str:
    return hashlib.sha256((source.spec or source.idea).encode()).hexdigest()


def _adapt(plan: plans.Plan, *, interview: bool, sequential: bool) -> None:
    if not interview:
        plan.tasks.pop(phases.INTERVIEW, None)
    elif phases.INTERVIEW not in plan.tasks:
        raise invalid(f"the plan has no task `{phases.INTERVIEW}` to turn an idea into a spec", "Give --spec instead.")
    reviews = [task_id for task_id in plan.tasks if task_id.startswith("review-")]
    before = dict(zip(reviews[1:], reviews, strict=False)) if sequential else {}
    for task_id, spec in plan.tasks.items():
        spec["after"] = [name for name in (*spec.get("after", ()), before.get(task_id)) if name and name in plan.tasks]
        plan.tasks[task_id] = specs.normal(spec)
    if cycle := graphs.find_cycle({task_id: spec.get("after", ()) for task_id, spec in plan.tasks.items()}):
        raise graphs.cycle_error(cycle)
