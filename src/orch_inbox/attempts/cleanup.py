"""Removing the worktrees of finished attempts, where that loses nothing."""

import os

from orch_inbox.attempts import work
from orch_inbox.attempts.account import Account
from orch_inbox.core.records import Thread
from orch_inbox.core.tables import messages, tasks, threads
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.git import commits, local_files, submodules
from orch_inbox.git.program import printable, readable
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import TypedDict

_SMALL = 5 * 1024 * 1024


class Place(TypedDict):
    task_id: str
    path: str
    branch: str | None


class Removed(Place):
    rescued: str | None  # where its small uncommitted files were copied


class Kept(Place):
    reason: str
    files: list[str]


class _WouldLose(Exception):
    def __init__(self, reason: str, files: set[str] | None = None) -> None:
        super().__init__(reason)
        self.files = printable(files or (), 20)


def remove_worktrees(ctx: Context, run_id: str) -> tuple[list[Removed], list[Kept]]:
    with ctx.read() as tx:
        finished = threads.finished_in_worktrees(tx, run_id)
    removed: list[Removed] = []
    kept: list[Kept] = []
    for thread in finished:
        if thread.folder and os.path.isdir(thread.folder):
            place: Place = {"task_id": thread.task_id, "path": thread.folder, "branch": thread.branch}
            try:
                removed.append({**place, "rescued": _remove(ctx, thread)})
            except DatabaseError:
                raise
            except _WouldLose as loss:
                kept.append({**place, "reason": str(loss), "files": loss.files})
            except (OrchError, OSError) as error:
                kept.append({**place, "reason": readable(str(error)), "files": []})
    return removed, kept


def _remove(ctx: Context, thread: Thread) -> str | None:
    with ctx.read() as tx:
        if thread.is_under_a_loop(tx.now):
            raise _WouldLose("its command is still running")
        reports = [said.reported() for said in messages.of_thread(tx, thread.thread_id) if said.extras]
        declared = [*tasks.spec(tx, thread.task).get("outputs", ())]
        declared += [path for report in reports for path in report.get("artifacts", ())]
    worktree, rescued = work.worktree_of(ctx, thread), None
    with worktree.lock():
        if thread.stage != "preparing":  # else no worker was ever given it
            _require_nothing_to_lose(ctx, account := Account(ctx, thread, worktree), declared)
            rescued = _rescue(ctx, account)
        worktree.remove()
        os.unlink(f"{worktree.folder}.lock")
    return rescued


def _require_nothing_to_lose(ctx: Context, account: Account, declared: list[str]) -> None:
    worktree = account.worktree
    if account.thread.branch:
        work.save_account(ctx, account)
        uncommitted = account.findings().withheld
    else:
        uncommitted = account.work
        if not uncommitted and (account.history.own or account.left_behind()):
            raise _WouldLose("it holds commits that are on no branch")
    if declared := account.within(declared):
        commits.write_tree(worktree, account.snapshot, account.work - uncommitted)
        uncommitted = uncommitted | set(commits.untracked(worktree, declared))
    if uncommitted:
        raise _WouldLose("it holds files that are in no commit", uncommitted)
    paths = account.snapshot.submodules
    if unpublished := {p for p in paths if submodules.has_unpublished_commits(worktree.folder, p, on_any_branch=True)}:
        raise _WouldLose("it holds commits of a submodule that are nowhere else", unpublished)


def _rescue(ctx: Context, account: Account) -> str | None:
    """Copy out the small things that are in no commit and may yet be the worker's, such as a file that git ignores."""
    folder, thread = account.worktree.folder, account.thread
    doubtful = account.ignored_work() | (account.by_products & account.notes.from_checks) - account.snapshot.deleted
    if not (small := [path for path in doubtful if _is_small(f"{folder}/{path}")]):
        return None
    local_files.copy(folder, rescued := os.path.join(ctx.files, "rescued", thread.run_id, thread.file_name), small)
    return rescued


def _is_small(path: str) -> bool:
    size = os.lstat(path).st_size
    for folder, _, names in os.walk(path):
        if (size := size + sum(4096 + os.lstat(f"{folder}/{name}").st_size for name in names)) > _SMALL:
            break
    return size <= _SMALL
