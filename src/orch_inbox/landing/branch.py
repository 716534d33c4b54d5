"""A run's result branch. It is moved only while nobody else is using it."""

from orch_inbox.core.records import Run
from orch_inbox.core.tables import runs
from orch_inbox.errors import OrchError
from orch_inbox.git import branches, tips
from orch_inbox.git.program import Git
from orch_inbox.runtime.context import Context


def name(git: Git, run: Run) -> str:
    return branches.possible(git, branches.usual(run.run_id, "result"))


def require_ours(git: Git, run: Run, branch: str) -> str | None:
    """Refuse to move a branch that someone else is using. Returns where it is."""
    if not (at := git.commit_of(f"refs/heads/{branch}")):
        return None
    if branches.is_checked_out(git, branch):
        hint = "Switch that checkout to another branch first."
        raise OrchError("wrong_state", f"branch {branch} is checked out", hint)
    if run.tip and (at == run.tip or git.contains(run.intended or run.tip, at)):
        return at
    if run.merged_commit is None:  # a deleted run of the same name left it
        branches.keep(git, at, branch)
    elif at not in run.merged_commit.split():
        message = f"branch {branch} has commits that this run did not make"
        raise OrchError("wrong_state", message, f"git branch -m {branch} ANOTHER-NAME")
    return at


def follow(git: Git, run: Run) -> None:
    """Put the branch of a landing run at its latest tip."""
    branch, tip = name(git, run), run.intended or run.tip or ""
    if git.commit_of(f"refs/heads/{branch}") != tip:
        branches.move(git, f"refs/heads/{branch}", tip, require_ours(git, run, branch) or "")


def move(git: Git, run: Run, remote: str | None) -> str | None:
    """Move the refs to the intended tip. Returns why the result branch lags, if it does."""
    old, new = run.tip or "", run.intended or ""
    lag = tips.advance_on(git, remote, run.run_id, old, new) if remote else None
    tips.advance(git, run.run_id, old, new)
    return _lag(git, run) or lag


def begin(ctx: Context, run: Run) -> None:
    """Give a landing run on which nothing has landed its refs."""
    with ctx.read() as tx:
        run, remote = tx.get(Run, run.run_id), runs.spec(tx, run.run_id).get("remote")
    if not run.tip or run.landed or run.intended or run.merged_commit == run.tip:
        return
    git = Git(run.workspace)
    for leaf in ("tip", "home") if remote else ("tip",):
        branches.move(git, tips.private_ref(run.run_id, leaf), run.tip, None)
    lag = _lag(git, run)
    with ctx.write() as tx:
        stored = tx.get(Run, run.run_id)
        stored.lag, stored.merged_commit = lag, stored.merged_commit if lag else run.tip
        tx.save(stored)


def _lag(git: Git, run: Run) -> str | None:
    try:
        follow(git, run)
    except OrchError as error:
        return f"The result branch lags behind the run's tip: {error.message}. {error.hint or ''}".strip()
    return None
