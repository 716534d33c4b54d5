"""Building a run's result branch from its done code tasks."""

import os

from orch_inbox.core import states
from orch_inbox.core.records import Run
from orch_inbox.core.tables import runs, tasks, threads
from orch_inbox.errors import OrchError
from orch_inbox.git import merges, remote
from orch_inbox.git.program import Git, Lock
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.store import location
from orch_inbox.text import quote
from orch_inbox.typing_lite import TypedDict


class Merged(TypedDict):
    branch: str
    commit: str
    base: str
    merged: list[str]
    count: int
    unfinished: int


def merge_results(ctx: Context, run: Run) -> Merged:
    git = Git(run.workspace)
    location.make_files_folder(ctx.files)
    with Lock(os.path.join(ctx.files, "merge.lock"), git):
        return _merge(ctx, git, run.run_id)


def _merge(ctx: Context, git: Git, run_id: str) -> Merged:
    with ctx.read() as tx:
        run = tx.get(Run, run_id)
        results = {t.task_id: t.result_commit for t in threads.done_in_worktrees(tx, run_id) if t.result_commit}
        remote_name = runs.spec(tx, run_id).get("remote")
    if not results or not run.base_commit:
        raise OrchError("wrong_state", f"run {run_id} has no done code task to merge", f"orch status --run {run_id}")
    branch = f"orch/{run_id}/result"
    ref = f"refs/heads/{branch}"
    if merges.is_checked_out(git, ref):
        raise OrchError(
            "wrong_state", f"branch {branch} is checked out", "Switch that checkout to another branch first."
        )
    before = git.commit_of(ref)
    if before and before not in (run.merged_commit or "").split():
        message = f"branch {branch} has commits that this run's merge did not make"
        raise OrchError("wrong_state", message, f"git branch -m {branch} ANOTHER-NAME")
    remote.obtain(git, remote_name, run_id, list(results.values()))
    try:
        commit, merged = merges.merge(git, run.base_commit, results)
    except merges.Conflict as conflict:
        raise _conflict(ctx, run_id, conflict) from None
    with ctx.write() as tx:  # both tips count as ours, in case we are killed before the branch has moved
        latest = tx.get(Run, run_id)
        latest.merged_commit = f"{before or ''} {commit}"
        tx.save(latest)
    git("update-ref", ref, commit, before or "")
    return {
        "branch": branch,
        "commit": commit,
        "base": run.base_commit,
        "merged": merged[: paging.ROWS],
        "count": len(results),
        "unfinished": sum(n for status, n in run.task_counts().items() if status not in states.FINISHED),
    }


def _conflict(ctx: Context, run_id: str, conflict: merges.Conflict) -> OrchError:
    names, files = " and ".join(conflict.tasks), conflict.files[: paging.ROWS]
    with ctx.read() as tx:
        number = 1
        while tasks.find(tx, run_id, f"resolve-{number}"):
            number += 1
    after = " ".join(f"--after {task}" for task in conflict.tasks)
    body = quote(f"Resolve the merge conflict between {names}, keeping what both intend.")
    hint = (
        f"orch task add --run {run_id} --task resolve-{number} {after} --execution-mode code --dispatch --body {body}"
    )
    return OrchError(
        "merge_conflict", f"{names} conflict in {', '.join(files)}", hint, tasks=conflict.tasks, files=files
    )
