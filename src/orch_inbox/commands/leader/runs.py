"""Creating, listing and deleting runs."""

import os

from orch_inbox import options
from orch_inbox.clock import iso
from orch_inbox.commands import paging
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import Confirm, Cursor, Limit, RunId
from orch_inbox.core.entities import audit, runs
from orch_inbox.core.records import Run
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.txn import new_id
from orch_inbox.errors import OrchError, invalid, require_confirmation
from orch_inbox.options import Option, long_text, switch
from orch_inbox.store import location
from orch_inbox.typing_lite import Annotated, Data, Sequence

NewRun = Annotated[str, Option("RUN", "Its name. Default: a generated one.", options.name, env="ORCH_RUN")]
Goal = Annotated[str, long_text("What the whole run is for. Every worker reads it.")]
Workspace = Annotated[str, Option("DIR", "Where the work happens. Default: the project's root.", options.folder)]
Base = Annotated[str, Option("REF", "The commit that code tasks start from. Default: HEAD now.", options.word)]
Setup = Annotated[str, Option("COMMAND", "Runs first in each new worktree, say to install dependencies.", options.word)]
Remote = Annotated[str, Option("NAME", "The git remote that carries code results between machines.", options.word)]
PlanFile = Annotated[str, Option("FILE", "A plan, in TOML or JSON; `-` is stdin.", options.word)]
Variables = Annotated[
    Sequence[tuple[str, str]], Option("K=V", "Set a variable of the plan.", options.assignment, many=True)
]
DryRun = Annotated[bool, switch("Check the plan and show its order, but create nothing.")]


def create(
    ctx: Context,
    *,
    run: NewRun | None = None,
    goal: Goal | None = None,
    workspace: Workspace | None = None,
    base: Base | None = None,
    setup: Setup | None = None,
    remote: Remote | None = None,
    plan: PlanFile | None = None,
    var: Variables = (),
    dry_run: DryRun = False,
) -> Data:
    """Create a run, and the database if there is none. With --plan, all its tasks too, or nothing.

    $ orch run create --run blog --goal "Publish the launch post"
    $ orch run create --run search --plan plan.toml --var feature=search
    """
    given = {"goal": goal, "workspace": workspace, "base": base, "setup": setup, "remote": remote}
    spec: RunSpec = {key: value for key, value in given.items() if value}  # type: ignore[assignment]
    folder = workspace or location.default_workspace(os.getcwd(), ctx.database)
    if plan:
        from orch_inbox.commands.leader import planning

        return planning.create_from_file(ctx, run or new_id("run"), spec, folder, plan, dict(var), dry_run=dry_run)
    if var or dry_run:
        raise invalid("--var and --dry-run need --plan")
    base_commit = base_commit_of(folder, base)
    ctx.open(create=True)
    with ctx.write() as tx:
        run_id = run or new_id("run")
        created = runs.already_created(tx, run_id, spec) or runs.create(tx, run_id, spec, folder, base_commit)
    return {"run": created.view()}


def base_commit_of(folder: str, base: str | None) -> str | None:
    if not base and not location.checkout_root(folder):
        return None
    from orch_inbox.workspace.git import Git

    try:
        commit = Git(folder).commit_of(base or "HEAD")
    except OrchError:  # no git here, which matters only to a code task
        commit = None
    if base and not commit:
        raise invalid(f"--base: git knows no commit {base!r} in {folder}")
    return commit


def list_(ctx: Context, *, limit: Limit = paging.ROWS, cursor: Cursor = 2**62) -> Data:
    """List the runs, newest first.

    $ orch run list
    """
    with ctx.read() as tx:
        found = tx.all(Run, "seq < ? ORDER BY seq DESC LIMIT ?", cursor, paging.to_read(limit))
        total = tx.value("SELECT COUNT(*) FROM runs")
    return paging.page("runs", [(run.seq, _summary(run)) for run in found], limit, total)


def _summary(run: Run) -> Data:
    return run.view() | {"created_at": iso(run.created_at), "counts": {s: n for s, n in run.task_counts().items() if n}}


def show(ctx: Context, *, run: RunId) -> Data:
    """Show a run's whole goal and its settings.

    $ orch run show --run blog
    """
    with ctx.read() as tx:
        found = runs.require(tx, run)
        return {"run": _summary(found) | dict(runs.spec(tx, found.run_id)) | {"base_commit": found.base_commit}}


def delete(ctx: Context, *, run: RunId, confirm: Confirm = False) -> Data:
    """Delete a run with its tasks, threads and events. Its branches and audit trail stay.

    $ orch run delete --run blog --confirm
    """
    with ctx.write() as tx:
        found = runs.require(tx, run)
        require_confirmation(confirm, f"deleting run {found.run_id} for good")
        if found.has_code and found.status != "done":  # so that their worktrees are saved and removed too
            from orch_inbox.core.lifecycle import steering

            steering.cancel_run(tx, found, "The run was deleted.")
    kept = []
    if found.has_code:
        from orch_inbox.commands.leader import results

        kept = results.cleanup(ctx, run=found.run_id)["kept"]
    with ctx.write() as tx:
        runs.delete(tx, found)
        audit.record(tx, "run_deleted", found, found.goal)
    return {"runs": [found.view()], "kept": kept}
