"""Merging a run's tip into the worktree of a result that was sent back. It is done on the author's side."""

import os

from orch_inbox import jsontext
from orch_inbox.attempts import conditions, work
from orch_inbox.attempts.account import Account
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.reports import returns
from orch_inbox.core.tables import landings, runs, threads
from orch_inbox.errors import OrchError, SentBack
from orch_inbox.git import index, local_files, remote, submodules
from orch_inbox.git.notes import Notes
from orch_inbox.git.worktree import Worktree
from orch_inbox.runtime.context import Context


def merge_the_tip_in(ctx: Context, thread: Thread) -> Thread:
    worktree = work.worktree_of(ctx, thread)
    with worktree.lock():
        with ctx.read() as tx:
            thread = threads.latest(tx, thread)
            run, spec = tx.get(Run, thread.run_id), runs.spec(tx, thread.run_id)
        if not thread.live or thread.stage != "updating":
            return thread
        tip = run.tip or ""
        remote.obtain(worktree.repository, spec.get("remote"), run.run_id, [tip])
        remote.obtain_large_files(worktree.repository, spec.get("remote"), [tip])
        if is_new := not worktree.exists:
            worktree.restore()
        _start_from_a_commit(ctx, Account(ctx, thread, worktree, thread.submitted()["include"] * (not is_new)), tip)
        conflicts = worktree.merge_in([tip])
        start = worktree.git.commit_of("HEAD")
        submodules.fill(worktree.git, worktree.repository.folder)
        notes = Notes(worktree.private, [])
        notes.set_up_due = is_new or notes.set_up_due or notes.base != tip
        notes.base, notes.floors = tip, worktree.git.independent(tip, notes.floors)
        notes.save()
        thread = _hand_it_back(ctx, thread, run, notes, start, conflicts)
        notes.updating_from = None
        notes.save()
        if thread.live and notes.set_up_due and spec.get("setup"):
            try:
                conditions.set_up_again(ctx, Account(ctx, thread, worktree))
            except SentBack:
                pass  # the author may be the only one who can make it pass, and it runs again before the checks
    return thread


def _start_from_a_commit(ctx: Context, account: Account, tip: str) -> None:
    """Commit what was written since the hand-in, and take out of the folder what would stop git from merging."""
    worktree, notes, git = account.worktree, account.notes, account.worktree.git
    if operation := worktree.operation():
        raise OrchError("storage", f"a git {operation} has stopped half way in {worktree.folder}")
    if not notes.updating_from:  # else a killed call has left the merge half done
        notes.updating_from = work.save_account(ctx, account, is_over=False)["commit"]
        notes.save()
    incoming = git.paths("diff-tree", "-r", "--name-only", "--diff-filter=A", notes.updating_from, tip)
    in_the_way = [path for path in incoming if _is_a_file(worktree, path)]
    uncommitted = git.paths("diff", "--name-only", "--no-renames", notes.updating_from)
    local_files.copy(worktree.folder, account.rescued, {*in_the_way, *uncommitted} - account.by_products)
    index.using(worktree, "index")("reset", "--quiet", "--hard", notes.updating_from)
    for path in in_the_way:
        if _is_a_file(worktree, path):
            os.unlink(f"{worktree.folder}/{path}")


def _is_a_file(worktree: Worktree, path: str) -> bool:
    return os.path.islink(full := f"{worktree.folder}/{path}") or os.path.isfile(full)


def _hand_it_back(
    ctx: Context, thread: Thread, run: Run, notes: Notes, start: str | None, conflicts: list[str]
) -> Thread:
    with ctx.write(thread.holder) as tx:
        thread = threads.latest(tx, thread)
        is_from_the_queue = thread.stage == "updating" and "review" not in thread.handed_over()
        if is_from_the_queue and (landing := landings.of_thread(tx, thread)):
            why = returns.refusal(tx, thread, landing)
            if conflicts:
                why["details"]["files"] = conflicts[:50]
            thread.refusal = landing.refusal = jsontext.dumps(why)
            tx.save(landing)
        if thread.stage == "updating":
            thread.stage = "working"
        thread.start_commit, thread.built_on, thread.landed_before = start, " ".join(notes.floors), run.landed
        thread.conflicts = jsontext.dumps(conflicts) if conflicts else None
        tx.save(thread)
    return thread
