"""Creating or resuming the pipeline's run."""

import hashlib
import os
import time

from orch_inbox import jsontext, pipeline
from orch_inbox.attempts import base
from orch_inbox.core.records import Run
from orch_inbox.core.rules import controls
from orch_inbox.core.tables import runs, tasks
from orch_inbox.errors import OrchError, invalid
from orch_inbox.pipeline import folder as folders
from orch_inbox.pipeline import state, variants
from orch_inbox.pipeline.sources import Source
from orch_inbox.plans import plan as plans
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Mapping


def create_or_resume(
    ctx: Context,
    run_id: str | None,
    workspace: str | None,
    source: Source | None,
    review: state.Review,
    plan_file: str | None,
    variables: Mapping[str, str],
) -> tuple[Run, bool]:
    """The run, and whether it was there before."""
    name = run_id or (source and source.slug)
    folder = workspace or os.path.abspath(name or ".")
    if owner := folders.database_of(folder):
        ctx.connection.default_to(owner)
    if existing := _existing(ctx, run_id, folder, named_folder=bool(workspace)):
        _resume(ctx, existing, source)
        return existing, True
    if not (source and name):
        raise invalid(
            "there is no pipeline to resume here; give --idea, --spec or --preset", "orch pipeline start --help"
        )
    provided = {"name": source.name, "slug": source.slug, "idea": source.idea, "date": time.strftime("%Y-%m-%d")}
    plan = plans.load(plan_file or pipeline.PLAN, variables, provided)
    variants.fit(plan, source, review)
    folders.require_unused(folder, ctx.database)
    name = run_id or _free_name(ctx, name)
    folders.prepare(folder, ctx.database, source.spec)
    settings: state.Settings = {"name": source.name, "slug": source.slug, "review": review, "source": _digest(source)}
    return base.create_run(ctx, name, plan.run, folder, plan.tasks, jsontext.dumps(settings)), False


def _existing(ctx: Context, run_id: str | None, folder: str, *, named_folder: bool) -> Run | None:
    try:
        ctx.connection.open()
    except OrchError as error:
        if error.code == "no_database":
            return None
        raise
    with ctx.read() as tx:
        named = tx.find(Run, run_id) if run_id else None
        same_folder = [
            run
            for run in runs.newest_first(tx)
            if run.pipeline and os.path.realpath(run.workspace) == os.path.realpath(folder)
        ]
    held = same_folder[0] if same_folder and folders.database_of(folder) else None
    if named and (not named.pipeline or (named_folder and not (held and held.run_id == named.run_id))):
        raise OrchError(
            "already_exists", f"run {named.run_id} exists, and is not this folder's pipeline", "Give another --run."
        )
    return named or held


def _free_name(ctx: Context, slug: str) -> str:
    ctx.connection.open(create=True)
    with ctx.read() as tx:
        name, number = slug, 1
        while tx.find(Run, name):
            name = f"{slug}-{(number := number + 1)}"
    return name


def _resume(ctx: Context, run: Run, source: Source | None) -> None:
    if source and _digest(source) != state.settings(run)["source"]:
        message = f"{run.workspace} holds pipeline {run.run_id}, which was started from another idea or spec"
        raise OrchError(
            "already_exists", message, "Leave that out to resume it, or give another --workspace and --run."
        )
    with ctx.write() as tx:
        for task in (*tasks.page(tx, run.run_id, "failed"), *tasks.page(tx, run.run_id, "parked")):
            controls.retry(tx, task, None, None, force=False, fresh=False)


def _digest(source: Source) -> str:
    return hashlib.sha256((source.spec or source.idea).encode()).hexdigest()
