"""Committing what is in an attempt's worktree, as far as it may be committed."""

import os

from orch_inbox import jsontext
from orch_inbox.attempts.account import Account
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.shapes import Saved, Submission
from orch_inbox.core.tables import runs, threads
from orch_inbox.errors import DatabaseError, OrchError, RemoteAway
from orch_inbox.git import branches, commits, remote
from orch_inbox.git.program import printable, readable
from orch_inbox.git.worktree import Worktree
from orch_inbox.runtime.context import Context
from orch_inbox.text import CLIPPED, clip, first_line


def worktree_of(ctx: Context, thread: Thread) -> Worktree:
    with ctx.read() as tx:
        return Worktree(thread.repository(tx.get(Run, thread.run_id)), thread.folder or "", thread.branch)


def commit(account: Account, summary: str | None) -> str:
    """Commit the work that may be committed. No branch moves yet."""
    thread, history, findings = account.thread, account.history, account.findings()
    tree = commits.write_tree(account.worktree, account.snapshot, account.work - findings.withheld)
    parents = history.heads
    if findings.tainted or account.has_committed_by_products() or history.is_unrelated():
        parents = history.beneath_its_own() or [account.start]  # one commit takes the place of the worker's own
    parents = [*parents, *account.rewritten_floors(parents)]  # or merging would bring their first version back
    # A failed attempt may have committed all of it, but with no summary.
    lacks_a_summary = bool(summary and account.work - findings.withheld) and parents == [account.start]
    return commits.commit(account.worktree, tree, parents, message(thread, summary), even_if_empty=lacks_a_summary)


def message(thread: Thread, summary: str | None) -> str:
    trailers = f"Orch-Run: {thread.run_id}\nOrch-Task: {thread.task_id}\nOrch-Thread: {thread.thread_id}\n"
    subject = thread.task_id + f": {first_line(thread.title).replace(CLIPPED, '…')}" * (thread.title != thread.task_id)
    return "\n\n".join(filter(None, (subject, summary and clip(summary).strip(), trailers)))


def summary_for_a_commit(submitted: Submission) -> str | None:
    """Only a worker's own words, since a command's output may hold anything."""
    return submitted["report"]["summary"] if submitted["source"] == "worker" else None


def is_as_delivered(account: Account) -> bool:
    tree = commits.write_tree(account.worktree, account.snapshot, account.work - account.findings().withheld)
    return tree == account.worktree.git("rev-parse", f"{account.thread.result_commit}^{{tree}}")


def push(ctx: Context, thread: Thread, worktree: Worktree, result: str) -> None:
    with ctx.read() as tx:
        name = runs.spec(tx, thread.run_id).get("remote")
    if name:
        remote.push(worktree.repository, name, result, thread.branch or "", thread.short_id)


def seal(account: Account, result: str) -> None:
    """Hand the branch over to the user, now that the attempt is over."""
    account.notes.sealed_at = result
    account.notes.save()
    commits.detach(account.worktree, result)


def save(ctx: Context, thread: Thread, *, is_over: bool = True) -> Saved:
    """Keep what an attempt has done although it is not delivering it, so that the next can go on from there."""
    if not (thread.branch and thread.folder) or thread.stage == "preparing":
        return {}
    worktree = worktree_of(ctx, thread)
    with worktree.lock():
        if not worktree.exists and not _restore(thread, worktree):
            return {}
        with ctx.read() as tx:
            thread = threads.latest(tx, thread)  # another process may have saved it while we waited for the lock
        if thread.is_handed_in or not thread.folder:
            return {}
        account = Account(ctx, thread, worktree)
        account.note_an_interrupted_check()
        return save_account(ctx, account, is_over=is_over)


def save_account(ctx: Context, account: Account, *, is_over: bool = True) -> Saved:
    thread, worktree, findings = account.thread, account.worktree, account.findings()
    git, branch = worktree.git, thread.branch or ""
    aside = [f"the branch {branches.keep(git, tip, branch)}" for tip in account.left_behind()]
    aside += [f"the stash {git('rev-parse', '--short', name)}" for name in account.stashes()]
    if (operation := worktree.operation()) and not is_over:
        return {}
    result, tip = commit(account, None), git.commit_of(f"refs/heads/{branch}")
    taken_over = account.notes.sealed_at not in (None, tip)  # the user has committed to it, or has deleted it
    if operation == "rebase" and tip and not findings.tainted and account.is_clean(tip):
        aside.append(f"a rebase that stopped half way, on the branch {branches.keep(git, result, branch)}")
        result = tip  # the branch still has all of the commits, and the folder only some
    elif thread.status == "done" or taken_over:
        if result not in (thread.result_commit, account.notes.sealed_at):
            aside.append(f"the branch {branches.keep(git, result, branch)}")
    elif result != account.notes.sealed_at:
        commits.move_to(worktree, result, account.history.head)
        if is_over:
            seal(account, result)
    saved: Saved = {"commit": result}
    if findings.withheld:
        saved["left_out"] = printable(findings.withheld)
    if aside:
        saved["set_aside"] = aside
    if thread.status != "done":
        record(ctx, thread, saved)
        try:
            push(ctx, thread, worktree, result)
        except RemoteAway:
            pass  # it is safe here, and the next attempt that is done pushes it along
    return saved


def save_if_possible(ctx: Context, thread: Thread, *, is_over: bool = True) -> Saved:
    """Save it. Failing that, its files stay where they are, and the next attempt tries again."""
    try:
        return save(ctx, thread, is_over=is_over)
    except DatabaseError:
        raise
    except (OrchError, OSError) as error:
        saved: Saved = {"not_committed": readable(str(error))}
        record(ctx, thread, saved)
        return saved


def record(ctx: Context, thread: Thread, saved: Saved) -> None:
    """An attempt that is done or handed in keeps the commit that was checked."""
    with ctx.write() as tx:
        if (thread := threads.latest(tx, thread)).status != "done" and not thread.is_handed_in:
            thread.result_commit, thread.saved = saved.get("commit", thread.result_commit), jsontext.dumps(saved)
            tx.save(thread)


def _restore(thread: Thread, worktree: Worktree) -> bool:
    """Bring a deleted folder back, if its branch has commits that were never saved."""
    if thread.status == "done" or not os.path.isdir(worktree.repository.folder):
        return False
    tip = worktree.repository.commit_of(f"refs/heads/{thread.branch}")
    if tip in (None, thread.start_commit, thread.result_commit):
        return False
    worktree.restore()
    return True
