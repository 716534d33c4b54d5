"""Building a run's result branch from its done code tasks."""

import os

from orch_inbox.core import states
from orch_inbox.core.records import Run
from orch_inbox.core.tables import runs, tasks, threads
from orch_inbox.errors import OrchError
from orch_inbox.git import branches, merges, remote
from orch_inbox.git.lock import Lock
from orch_inbox.git.program import Git
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.store import location
from orch_inbox.text import quote
from orch_inbox.typing_lite import TypedDict


class LeftOut(TypedDict):
    task_id: str
    path: str
    folder: str


class Merged(TypedDict):
    branch: str
    commit: str
    base: str
    merged: list[str]
    count: int
    unfinished: int
    left_out: list[LeftOut]


def merge_results(ctx: Context, run: Run) -> Merged:
    git = Git(run.workspace)
    location.make_files_folder(ctx.files)
    with Lock(os.path.join(ctx.files, "merge.lock"), git):
        return _merge(ctx, git, run.run_id)


def _merge(ctx: Context, git: Git, run_id: str) -> Merged:
    with ctx.read() as tx:
        run, done = tx.get(Run, run_id), threads.done_in_worktrees(tx, run_id)
        remote_name = runs.spec(tx, run_id).get("remote")
    if not any(thread.branch for thread in done) or not run.base_commit:
        raise OrchError("wrong_state", f"run {run_id} has no done code task to merge", f"orch status --run {run_id}")
    changed = [thread for thread in done if thread.branch and thread.what_was_saved().get("changed", True)]
    by_commit = {thread.result_commit or "": thread.task_id for thread in changed}
    branch = branches.possible(git, branches.usual(run_id, "result"))
    before = _require_ours(git, run, branch)
    remote.obtain(git, remote_name, run_id, list(by_commit))
    tips = git.independent(run.base_commit, list(by_commit))
    try:
        commit = merges.Merger(
            git, {tip: f"task {by_commit[tip]}" if tip in by_commit else "the base" for tip in tips}
        ).merge(tips)
    except merges.Conflict as conflict:
        raise _conflict(
            ctx, run_id, [by_commit[c] for c in conflict.commits if c in by_commit], conflict.files
        ) from None
    remote.obtain_large_files(git, remote_name, [commit])
    with ctx.write() as tx:  # both tips count as ours, in case we are killed before the branch has moved
        latest = tx.get(Run, run_id)
        latest.merged_commit = f"{before or ''} {commit}"
        tx.save(latest)
    git("update-ref", f"refs/heads/{branch}", commit, before or "")
    left_out: list[LeftOut] = [
        {"task_id": thread.task_id, "path": path, "folder": thread.folder or ""}
        for thread in done
        for path in thread.what_was_saved().get("left_out", ())
    ]
    return {
        "branch": branch,
        "commit": commit,
        "base": run.base_commit,
        "merged": [by_commit[tip] for tip in tips if tip in by_commit][: paging.ROWS],
        "count": len(changed),
        "unfinished": sum(n for status, n in run.task_counts().items() if status not in states.FINISHED),
        "left_out": left_out[: paging.ROWS],
    }


def _require_ours(git: Git, run: Run, branch: str) -> str | None:
    """Refuse to move a branch that someone else is using. Returns where it is."""
    if not (tip := git.commit_of(f"refs/heads/{branch}")):
        return None
    if branches.is_checked_out(git, branch):
        raise OrchError(
            "wrong_state", f"branch {branch} is checked out", "Switch that checkout to another branch first."
        )
    if run.merged_commit is None:  # a deleted run of the same name left it
        branches.keep(git, tip, branch)
    elif tip not in run.merged_commit.split():
        message = f"branch {branch} has commits that this run's merge did not make"
        raise OrchError("wrong_state", message, f"git branch -m {branch} ANOTHER-NAME")
    return tip


def _conflict(ctx: Context, run_id: str, clashing: list[str], files: list[str]) -> OrchError:
    names = " and ".join(clashing)
    with ctx.read() as tx:
        number = 1
        while tasks.find(tx, run_id, f"resolve-{number}"):
            number += 1
    after = " ".join(f"--after {task}" for task in clashing)
    body = quote(f"Resolve the merge conflict between {names}, keeping what both intend.")
    hint = (
        f"orch task add --run {run_id} --task resolve-{number} {after} --execution-mode code --dispatch --body {body}"
    )
    return OrchError("merge_conflict", f"{names} conflict in {', '.join(files)}", hint, tasks=clashing, files=files)
