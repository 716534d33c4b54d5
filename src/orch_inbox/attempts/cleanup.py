"""Removing the worktrees of finished attempts, where that loses nothing."""

import os

from orch_inbox.attempts import work
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.tables import messages, tasks, threads
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.git import commits
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import TypedDict


class Place(TypedDict):
    task_id: str
    path: str
    branch: str | None


class Objection(TypedDict):
    reason: str
    files: list[str]


class Kept(Place, Objection):
    pass


def remove_worktrees(ctx: Context, run_id: str) -> tuple[list[Place], list[Kept]]:
    with ctx.read() as tx:
        finished = threads.finished_in_worktrees(tx, run_id)
    removed: list[Place] = []
    kept: list[Kept] = []
    for thread in finished:
        if thread.folder and os.path.isdir(thread.folder):
            place: Place = {"task_id": thread.task_id, "path": thread.folder, "branch": thread.branch}
            if objection := _remove(ctx, thread):
                kept.append({**place, **objection})
            else:
                removed.append(place)
    return removed, kept


def _remove(ctx: Context, thread: Thread) -> Objection | None:
    with ctx.read() as tx:
        if thread.is_under_a_loop(tx.now):
            return {"reason": "its command is still running", "files": []}
        reports = [said.reported() for said in messages.of_thread(tx, thread.thread_id) if said.extras]
        declared = [
            *tasks.spec(tx, thread.task).get("outputs", ()),
            *(path for r in reports for path in r.get("artifacts", ())),
        ]
        place = thread.place(tx.get(Run, thread.run_id))
    worktree = work.worktree_of(ctx, thread)
    try:
        work.save(ctx, thread)
        with worktree.lock():
            if start := thread.start_commit:  # else no worker was ever given it
                if files := commits.not_committed(
                    worktree.git, [os.path.join(place, path) for path in declared], start
                ):
                    return {"reason": "it holds files that are in no commit", "files": files[:20]}
                if not thread.branch and worktree.git.commit_of("HEAD") != start:
                    return {"reason": "it holds commits that are on no branch", "files": []}
            worktree.remove()
            os.unlink(f"{worktree.folder}.lock")
    except DatabaseError:
        raise
    except OrchError as error:
        return {"reason": error.message, "files": []}
    return None
