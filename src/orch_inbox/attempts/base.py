"""Creating and editing a run, with the commit that its code tasks start from."""

from orch_inbox.core.kinds import Mode
from orch_inbox.core.records import Run
from orch_inbox.core.rules import edits
from orch_inbox.core.specs import RunSpec, TaskSpec
from orch_inbox.core.tables import landings, runs, threads
from orch_inbox.errors import OrchError, invalid
from orch_inbox.runtime.context import Context
from orch_inbox.store import location
from orch_inbox.typing_lite import Mapping, Sequence, cast


def create_run(
    ctx: Context, run_id: str, spec: RunSpec, folder: str, tasks: Mapping[str, TaskSpec], pipeline: str | None = None
) -> Run:
    """Create a run with all its tasks, and the database if there is none."""
    commit, has_code = find(folder, spec, tasks), _has_code(spec, tasks)
    follows = commit and _branch_of(folder, spec)
    ctx.connection.open(create=True)
    if commit and has_code:
        share(folder, spec, run_id, commit)
    with ctx.write() as tx:
        if not (run := runs.already_created(tx, run_id, spec)):
            run = runs.create(tx, run_id, spec, folder, commit)
            run.has_code, run.pipeline, run.follows = int(has_code), pipeline, follows
            tx.save(run)
            edits.add_all(tx, run, tasks)
    return run


def edit_run(ctx: Context, run: Run, changes: RunSpec, cleared: Sequence[str]) -> None:
    """Worktrees that exist keep their base and their set-up. Their next `done` meets the new checks."""
    if commit := "base" in changes and find(run.workspace, changes, {}):
        follows = _branch_of(run.workspace, changes)
        if follows and follows.startswith(tuple(f"refs/heads/orch{mark}{run.run_id}/" for mark in "/-")):
            raise invalid(
                f"--base: {changes['base']} is a branch of this very run", "Give the branch that it is to join."
            )
        with ctx.read() as tx:
            spec, built_on = runs.spec(tx, run.run_id), threads.commits_built_on(tx, run.run_id)
        if run.has_code:
            _require_nothing_dropped(run, commit, built_on | {run.tip} if run.tip and run.landed else built_on)
            share(run.workspace, spec, run.run_id, commit)
    with ctx.write() as tx:
        run = runs.require(tx, run.run_id)
        if commit and run.tip and (run.landed or run.intended or threads.with_a_branch(tx, run.run_id)):
            run.follows, run.unfollowed = follows or commit, None  # it enters through the queue
        elif commit:
            run.base_commit, run.follows, run.unfollowed, run.tip = commit, follows, None, run.tip and commit
        landings.try_again(tx, run)
        kept = {key: value for key, value in runs.spec(tx, run.run_id).items() if key not in cleared}
        runs.replace_spec(tx, run, after := cast(RunSpec, kept) | changes)
        if limits := {"max_cost", "max_tokens"} & {*changes, *cleared}:
            from orch_inbox.core.rules import budgets

            budgets.on_edit(tx, run, after, limits)


def _require_nothing_dropped(run: Run, commit: str, built_on: set[str]) -> None:
    """Work that was begun on the old base would bring along the commits that the new one does not have."""
    from orch_inbox.git.program import Git

    git, old = Git(run.workspace), run.base_commit or ""
    if (dropped := git.parents([old], [commit])) and built_on and dropped.keys() & git.parents(built_on, [commit]):
        message = f"work of run {run.run_id} builds on {old[:12]}, and {commit[:12]} does not contain that"
        how = f"git rebase --onto {commit[:12]} {old[:12]}"
        raise OrchError("wrong_state", message, f"Merge the run as it is. Then run `{how}` on a copy of its result.")


def _branch_of(folder: str, spec: RunSpec) -> str | None:
    """The branch that the base names. A tag or a commit names none, and so stays where it is."""
    from orch_inbox.git.program import Git

    name = Git(folder).attempt("rev-parse", "--verify", "--symbolic-full-name", spec.get("base", "HEAD"))[1]
    return name if name.startswith(("refs/heads/", "refs/remotes/")) else None


def find(folder: str, spec: RunSpec, tasks: Mapping[str, TaskSpec]) -> str | None:
    """The commit that a new run would start from. One with no code task can do without."""
    base, commit = spec.get("base"), None
    if base or location.checkout_root(folder):
        from orch_inbox.git.program import Git

        try:
            commit = Git(folder).commit_of(base or "HEAD")
        except OrchError:
            pass  # no git here, which matters only to a code task
    if base and not commit:
        _require_repository(folder, "--base")
        raise invalid(f"--base: git knows no commit {base!r} in {folder}")
    return _for_code(folder, commit) if _has_code(spec, tasks) else commit


def allow_mode(ctx: Context, run_id: str, mode: Mode | None) -> None:
    """Before a run gets its first code task, make sure that it has a commit to start from."""
    if mode != "code":
        return
    with ctx.read() as tx:
        if (run := runs.require(tx, run_id)).has_code:
            return
        spec = runs.spec(tx, run.run_id)
    commit = _for_code(run.workspace, run.base_commit)
    follows = None if run.base_commit else _branch_of(run.workspace, spec)
    share(run.workspace, spec, run.run_id, commit)
    with ctx.write() as tx:
        run = tx.get(Run, run.run_id)
        run.follows = run.follows or follows
        run.has_code, run.base_commit = 1, run.base_commit or commit
        tx.save(run)


def _has_code(run: RunSpec, tasks: Mapping[str, TaskSpec]) -> bool:
    return run.get("land", False) or any(spec.get("execution_mode") == "code" for spec in tasks.values())


def share(workspace: str, spec: RunSpec, run_id: str, commit: str) -> None:
    if name := spec.get("remote"):
        from orch_inbox.git import branches, remote
        from orch_inbox.git.program import Git

        remote.push(Git(workspace), name, commit, branches.usual(run_id, "base"), commit[:8])


def _for_code(workspace: str, commit: str | None) -> str:
    from orch_inbox.git.program import Git

    git = Git(workspace).but(GIT_LITERAL_PATHSPECS="0")
    if not (commit := commit or git.commit_of("HEAD")):
        _require_repository(workspace, "code mode")
        message = f"code mode needs a commit to start from, and the repository at {workspace} has no commit yet"
        raise invalid(message, "Make a first commit, or use --execution-mode shared.")
    if workspace != location.checkout_root(workspace) and git.attempt("check-ignore", "--quiet", "./new-file")[0] == 0:
        message = f"git ignores the workspace {workspace}, so nothing that a code task did there could be committed"
        raise invalid(message, "Give --workspace a folder that git tracks, or use --execution-mode shared.")
    return commit


def _require_repository(workspace: str, wanted_by: str) -> None:
    from orch_inbox.git.program import Git

    status, _, complaint = Git(workspace).attempt("rev-parse", "--git-dir")
    if status and location.checkout_root(workspace):
        raise invalid(f"{wanted_by} needs the repository at {workspace}, which git refuses to use: {complaint}")
    if status:
        message = f"{wanted_by} needs a commit to start from, and {workspace} is not in a git repository"
        raise invalid(message, "Run `git init` and make a first commit, or use --execution-mode shared.")
