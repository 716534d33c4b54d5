"""Clearing up after runs: their worktrees, and for `cleanup --all` their logs and the branches that have been taken."""

import os
import shutil

from orch_inbox.attempts import cleanup
from orch_inbox.attempts.cleanup import Kept, Removed
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.tables import landings, threads
from orch_inbox.git import branches, remote, tips
from orch_inbox.git.program import Git
from orch_inbox.git.worktree import lock_file
from orch_inbox.landing import turn
from orch_inbox.runtime.context import Context
from orch_inbox.store import location
from orch_inbox.typing_lite import Sequence


def remove_worktrees(ctx: Context, run: Run, *, dry_run: bool = False) -> tuple[list[Removed], list[Kept]]:
    """Those of its finished attempts, and that of its queue unless a check is running there."""
    removed, kept = cleanup.remove_worktrees(ctx, run, dry_run=dry_run)
    for worktree in turn.worktrees(ctx, run, run.workspace) if run.has_code else ():
        if worktree.exists and (lock := worktree.lock()).acquire(wait=False):
            try:
                if not dry_run:
                    worktree.remove()
            finally:
                lock.release()
            removed.append(cleanup.of_no_task(worktree.folder))
    return removed, kept


def remove_empty_folders(ctx: Context, run: Run) -> None:
    """For a run that has ended, so that nobody is about to make a worktree there."""
    for root in {ctx.files, location.folder_outside_the_checkout(ctx.files, ctx.caller.env)}:
        if os.path.isdir(folder := os.path.join(root, "worktrees", run.run_id)):
            with ctx.read() as tx:
                is_landing = (stored := tx.find(Run, run.run_id)) and landings.is_attended(tx, stored)
            if not is_landing and all(name.endswith(lock_file("")) for name in os.listdir(folder)):
                shutil.rmtree(folder, ignore_errors=True)


def remove_logs(ctx: Context, run: Run, *, dry_run: bool = False) -> int:
    """Returns how many there were."""
    folder = os.path.join(ctx.files, "logs", run.run_id)
    count = len(os.listdir(folder)) if os.path.isdir(folder) else 0
    if count and not dry_run:
        shutil.rmtree(folder)
        with ctx.write() as tx:
            threads.forget_logs(tx, run.run_id)
    return count


def remove_taken_branches(ctx: Context, run: Run, *, dry_run: bool) -> list[str]:
    """Delete the run's branches whose work is in its base branch, unless they are checked out."""
    if not (run.has_code and os.path.isdir(run.workspace)):
        return []
    git = Git(run.workspace)
    base = run.follows or git.attempt("symbolic-ref", "--quiet", "HEAD")[1]
    folder = branches.usual(run.run_id, "")
    prefixes = [f"refs/heads/{folder}", f"refs/heads/{branches.spare(folder)}"]
    if not base.startswith("refs/") or base.startswith(tuple(prefixes)) or not git.commit_of(base):
        return []
    private = (tips.private_ref(run.run_id, ""), f"{remote.FETCHED}/{folder}")
    listed = git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes, *private)
    refs = {ref: commit for ref, commit in map(str.split, listed.splitlines()) if not ref.endswith("/home")}
    with ctx.read() as tx:
        attempts = threads.with_a_branch(tx, run.run_id)
    untaken = git.parents(refs.values(), [base, *_squashed_into(git, base, attempts)])
    in_use = branches.checked_out(git) - {f"refs/heads/{thread.branch}" for thread in attempts if dry_run}
    taken = {ref: commit for ref, commit in refs.items() if commit not in untaken and ref not in in_use}
    if taken and not dry_run:
        git("update-ref", "--stdin", input="".join(f"delete {ref} {commit}\n" for ref, commit in taken.items()))
    return [ref.removeprefix("refs/heads/") for ref in taken if ref.startswith("refs/heads/")]


def _squashed_into(git: Git, base: str, attempts: Sequence[Thread]) -> list[str]:
    """The results whose commits on the tip are in the base."""
    landed = {thread.landed_as: thread.result_commit or "" for thread in attempts if thread.landed_as}
    gone = set(remote.lacking(git, [*landed, *landed.values()]))
    landed = {commit: result for commit, result in landed.items() if gone.isdisjoint((commit, result))}
    elsewhere = git.parents(landed, [base])
    return [result for commit, result in landed.items() if commit not in elsewhere]
