"""Putting the results of code tasks together, and clearing their worktrees away."""

import os

from orch_inbox.commands import folders, paging
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import RunId
from orch_inbox.core import states
from orch_inbox.core.entities import messages, runs, tasks, threads
from orch_inbox.core.records import Run, Thread
from orch_inbox.errors import OrchError
from orch_inbox.store import location
from orch_inbox.text import quote
from orch_inbox.typing_lite import Data
from orch_inbox.workspace import merging, remote, saving
from orch_inbox.workspace.git import Git, Lock

_LATEST_AND_DONE = (
    "result_commit IS NOT NULL AND thread_id IN (SELECT thread_id FROM tasks t WHERE t.id = task AND t.status = 'done')"
)


def merge(ctx: Context, *, run: RunId) -> Data:
    """Merge the done code tasks into the branch orch/RUN/result. Your checkout is not touched.

    $ orch merge --run shop
    """
    with ctx.read() as tx:
        found = runs.require(tx, run)
    git = Git(found.workspace)
    location.make_hidden_folder(ctx.files)
    with Lock(os.path.join(ctx.files, "merge.lock"), git):
        return _merge(ctx, git, found.run_id)


def _merge(ctx: Context, git: Git, run_id: str) -> Data:
    with ctx.read() as tx:
        run = tx.get(Run, run_id)
        results = {
            thread.task_id: thread.result_commit or "" for thread in threads.of_run(tx, run_id, _LATEST_AND_DONE)
        }
        remote_name = runs.spec(tx, run_id).get("remote")
    if not results or not run.base_commit:
        raise OrchError("wrong_state", f"run {run_id} has no done code task to merge", f"orch status --run {run_id}")
    branch = f"orch/{run_id}/result"
    ref = f"refs/heads/{branch}"
    if merging.is_checked_out(git, ref):
        raise OrchError(
            "wrong_state", f"branch {branch} is checked out", "Switch that checkout to another branch first."
        )
    before = git.commit_of(ref)
    if before and before not in (run.merged_commit or "").split():
        message = f"branch {branch} has commits that this run's merge did not make"
        raise OrchError("wrong_state", message, f"git branch -m {branch} ANOTHER-NAME")
    remote.obtain(git, remote_name, run_id, list(results.values()))
    try:
        commit, merged = merging.merge(git, run.base_commit, results)
    except merging.Conflict as conflict:
        raise _conflict(ctx, run_id, conflict) from None
    with ctx.write() as tx:  # both tips count as ours, in case we are killed before the branch has moved
        tx.update(tx.get(Run, run_id), merged_commit=f"{before or ''} {commit}")
    git("update-ref", ref, commit, before or "")
    return {
        "branch": branch,
        "commit": commit,
        "base": run.base_commit,
        "merged": merged[: paging.ROWS],
        "count": len(results),
        "unfinished": sum(n for status, n in run.task_counts().items() if status not in states.FINISHED),
    }


def _conflict(ctx: Context, run_id: str, conflict: merging.Conflict) -> OrchError:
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


def cleanup(ctx: Context, *, run: RunId) -> Data:
    """Remove the worktrees of finished attempts. Their work stays on their branches.

    A worktree is kept, and named, if removing it would lose a file.

    $ orch cleanup --run shop
    """
    with ctx.read() as tx:
        found = runs.require(tx, run)
        finished = threads.of_run(tx, found.run_id, "folder IS NOT NULL AND finished_at IS NOT NULL")
    removed, kept = [], []
    for thread in finished:
        if os.path.isdir(thread.folder or ""):
            place = {"task_id": thread.task_id, "path": thread.folder, "branch": thread.branch}
            if why := _remove_unless(ctx, thread):
                kept.append(place | why)
            else:
                removed.append(place)
    return paging.page("removed", [(None, place) for place in removed], paging.ROWS, len(removed), kept=kept)


def _remove_unless(ctx: Context, thread: Thread) -> Data | None:
    """Returns the reason if the worktree had to stay."""
    with ctx.read() as tx:
        declared = list(tasks.spec(tx, thread.task).get("outputs", ()))
        declared += [
            path for said in messages.of_thread(tx, thread.thread_id) for path in said.view().get("artifacts", ())
        ]
        place = thread.place(tx.get(Run, thread.run_id))
        if (thread.tended_until or 0) > tx.now:
            return {"reason": "its command is still running", "files": []}
    worktree = folders.worktree_of(ctx, thread)
    try:
        folders.save(ctx, thread)
        with worktree.lock():
            if thread.start_commit:  # else no worker was ever given it
                if files := saving.not_committed(
                    worktree.git, [os.path.join(place, path) for path in declared], thread.start_commit
                ):
                    return {"reason": "it holds files that are in no commit", "files": files[:20]}
                if not thread.branch and worktree.git.commit_of("HEAD") != thread.start_commit:
                    return {"reason": "it holds commits that are on no branch", "files": []}
            worktree.remove()
            os.unlink(f"{worktree.folder}.lock")
    except OrchError as error:
        return {"reason": error.message, "files": []}
    return None
