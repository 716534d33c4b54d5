"""Whether a worktree's work can be delivered whole, and what the reply must say about it."""

import os

from orch_inbox.attempts import conditions, work
from orch_inbox.attempts.account import Account
from orch_inbox.core.kinds import Cause
from orch_inbox.core.records import Task
from orch_inbox.core.rules import handover
from orch_inbox.core.shapes import Handover, Saved, Submission
from orch_inbox.core.tables import landings
from orch_inbox.errors import OrchError
from orch_inbox.git import branches, commits, local_files, merges
from orch_inbox.git.program import printable
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Iterable

_FILES_NAMED = 200
_OR_INCLUDE = "If it is meant to be there, as in a test's fixture, add `--include PATH`."


def require_resolved(account: Account) -> None:
    """Refuse while a conflict is open. One that the product handed over is a condition of the task, like a check."""
    worktree, ours = account.worktree, bool(account.thread.conflicts)
    merging = worktree.merging()
    is_our_merge = ours and bool(merging) and set(merging) <= set(account.notes.floors)
    if (operation := worktree.operation()) or (account.snapshot.unmerged and not is_our_merge):
        operation = operation or "merge" * bool(merging)
        finish = f", then `git {operation} --continue`; or give it up with `git {operation} --abort`" * bool(operation)
        hint = f"Edit the files that conflict and `git add` them{finish}."
        raise _refusal(
            "unresolved", f"your git {operation or 'command'} has stopped half way", hint, account.snapshot.unmerged
        )
    if marked := account.findings().marked:
        if ours:
            raise conditions.refusal(
                f"conflict markers remain in {', '.join(printable(marked))}", files=printable(marked)
            )
        raise _refusal("unresolved", "the work adds conflict markers", f"Remove them. {_OR_INCLUDE}", marked)
    if account.run.tip and is_our_merge and (untouched := account.untouched_conflicts()):
        what = "some conflicts have no markers, as with a binary, deleted or renamed file, and are as git left them"
        hint = "Change or delete each of these files, or keep it as it is with `--include PATH`."
        raise _refusal("unresolved", what, hint, untouched)


def require_deliverable(account: Account) -> None:
    require_resolved(account)
    findings = account.findings()
    if outside := account.outside():
        hint = "Undo that, and move the change into this repository; or commit and push it in the submodule."
        raise _refusal("outside_commit", "there is work in a submodule", hint, outside)
    if stashes := account.stashes():
        hint = f"Run `git stash pop {stashes[0]}`, or `git stash drop {stashes[0]}` if it is applied or not wanted."
        show = ("stash", "show", "--include-untracked", "--name-only", "-z", stashes[0])
        names = list(filter(None, account.worktree.git(*show).split("\0")))
        raise _refusal("outside_commit", f"some work is in {stashes[0]}", hint, names)
    if left := [tip[:12] for tip in account.left_behind()]:
        if account.run.tip and any(floor.startswith(left[0]) for floor in account.notes.floors):
            what = f"your folder no longer has the commit {left[0]}, which is other people's work"
            raise _refusal("outside_commit", what, f"Commit, run `git merge {left[0]}`, and resolve any conflict.", ())
        hint = f"Run `git merge {left[0]}`, or `git merge --strategy=ours {left[0]}` if it is not wanted."
        names = account.worktree.git.paths("diff-tree", "-r", "--name-only", "--no-commit-id", left[0])
        raise _refusal("outside_commit", f"the commit {left[0]} was left behind", hint, names)
    for floor, lost in account.history.merged_in_name_only() if account.run.tip else ():
        if lost := lost & account.work:
            hint = f"Bring them back with `git checkout {floor[:12]} -- FILE`, and make your own changes again."
            raise _refusal("outside_commit", "a merge of yours threw away changes that have landed", hint, lost)
    if findings.tainted:
        undo = f"`git reset --soft {(account.history.beneath_its_own() or [account.start])[0][:12]}`"
        hint = f"Undo your commits with {undo}, which keeps your files, and take the credential out."
        if not findings.tainted_files:
            raise _refusal("secret", "the message of a commit of yours holds a credential", hint, ())
        raise _refusal(
            "secret", "a commit of yours holds a credential", f"{hint} {_OR_INCLUDE}", findings.tainted_files
        )
    if findings.secret_lines:
        hint = f"Take it out, and read it from the environment. {_OR_INCLUDE}"
        raise _refusal("secret", "a line that you added holds a credential", hint, findings.secret_lines)


def _require_changes(account: Account, submission: Submission) -> None:
    if not (_has_changes(account) or submission["no_changes"] or submission["source"] == "exit"):
        hint = f"Make your changes in {account.thread.place(account.run)}. If none is needed, add `--no-changes`."
        if undone := account.notes.undone:
            hint += f" A check undid {', '.join(printable(undone, 5))}; your versions are in {account.rescued}."
        if unseen := account.ignored_work() | account.findings().credentials:
            hint += " `--include PATH` commits a file that git ignores or that looks like a credential."
        if account.notes.by_products:
            hint += " What set-up or a check made is committed only with `--include PATH`."
        if nested := account.work & account.snapshot.repositories:
            hint = f"Delete {printable(nested)[0]}/.git, which makes that folder a repository of its own."
            unseen = nested
        raise _refusal("no_changes", "the task has changed nothing that would be committed", hint, unseen)


def deliver(ctx: Context, account: Account, submission: Submission) -> tuple[Saved, Handover]:
    """Commit and push the work. Returns what the reply says of that, and what else there is to know."""
    thread, worktree = account.thread, account.worktree
    result = work.commit(account, work.summary_for_a_commit(submission))
    left_out = {
        "Left out of the commit as credentials": account.findings().credentials,
        "Left out of the commit, being repositories of their own": account.work & account.snapshot.repositories,
    }
    ignored = set(commits.lacking(worktree, account.outputs)).difference(*left_out.values())
    left_out["Declared outputs that git ignores, and so in no commit"] = ignored
    with ctx.read() as tx:
        has_landed = bool(account.run.tip and landings.on_the_tip(tx, [tx.get(Task, thread.task)]))
        is_reviewed = bool(handover.reviewer_of(tx, account.run, thread))
    if not (ignored or has_landed):  # making an output that git ignores may have been the task
        _require_changes(account, submission)
    discarded = account.discarded()
    work.push(ctx, thread, worktree, result)
    commits.move_to(worktree, result, account.history.head)
    account.adopt_what_was_included()

    saved, concerns = _describe(account, left_out)
    saved["commit"], saved["changed"] = result, _has_changes(account)
    if submission["include"]:
        concerns.append(f"Committed on the worker's word, with --include: {', '.join(submission['include'])}")
    if not (saved["changed"] or saved.get("left_out") or submission["no_changes"] or has_landed):
        concerns.append("The command changed nothing.")
    if undone := account.notes.undone - account.work:
        copies = f" The worker's versions are in {account.rescued}." * os.path.isdir(account.rescued)
        concerns.append(f"A check deleted or reverted the work in: {', '.join(printable(undone))}.{copies}")
    if discarded:
        kept_on = branches.keep(worktree.git, account.start, thread.branch or "")
        what = f"The work that was in {account.start[:12]} was discarded: {', '.join(printable(discarded))}"
        concerns.append(f"{what}. It is still on the branch {kept_on}.")
    if thread.conflicts:  # a binary file has no markers to hold `done` back
        changed = printable(worktree.git.paths("diff-tree", "-r", "--name-only", account.start, result), 10**9)
        if kept := [name for name in thread.conflict_list() if name not in changed]:
            concerns.append(f"Only one side of the conflict was kept in: {', '.join(kept)}")
    return saved, {
        "concerns": concerns,
        "files": printable(account.work - account.findings().withheld, _FILES_NAMED),
        "floors": account.floors,
        "merges": [floor for floor in account.floors if floor != account.base],
        "conflicts": _conflicts_with_the_tip(account, result) if is_reviewed else [],
        "copies": _copy_the_artifacts(account, submission),
    }


def _conflicts_with_the_tip(account: Account, result: str) -> list[str]:
    """As far as that can be seen from here. The queue has the last word."""
    git, tip = account.worktree.git, account.run.tip
    return merges.merge_trees(git, tip, result)[1] if tip and tip != account.base and git.commit_of(tip) else []


def describe_analysis(account: Account, submission: Submission) -> tuple[Saved, Handover]:
    saved, concerns = _describe(account, {"Changed by an analysis task, and so in no commit": account.work})
    return saved, {"concerns": concerns, "copies": _copy_the_artifacts(account, submission)}


def _copy_the_artifacts(account: Account, submission: Submission) -> dict[str, str]:
    """In a landing run, a loop will use the worktree again. Returns where the copy of each is."""
    if not (account.run.tip and account.thread.log):
        return {}
    place = account.thread.place(account.run)
    outputs = [path for path in account.declared_outputs if os.path.isfile(os.path.join(place, path))]
    named = [*submission["report"].get("artifacts", ()), *outputs]
    inside = {given: path for given in named for path in account.within([given])}
    local_files.copy(account.worktree.folder, account.rescued, inside.values())
    return {given: f"{account.rescued}/{path}" for given, path in inside.items()}


def _describe(account: Account, left_out: dict[str, set[str]]) -> tuple[Saved, list[str]]:
    saved: Saved = {}
    if every := set[str]().union(*left_out.values()):
        saved["left_out"] = printable(every)
    if account.by_products:
        saved["by_products"] = printable(account.by_products)
    if ignored := account.ignored_work():
        saved["ignored"] = printable(ignored)
    return saved, [f"{why}: {', '.join(printable(paths))}" for why, paths in left_out.items() if paths]


def _has_changes(account: Account) -> bool:
    """A task may also be there to merge: the results before it, or in a landing run the base's new commits."""
    has_merged = account.floors != [account.base] if account.run.tip else account.thread.conflicts
    return bool(account.work - account.findings().withheld or has_merged)


def _refusal(cause: Cause, what: str, hint: str, files: Iterable[str]) -> OrchError:
    names = printable(files)
    message = f"{what} ({', '.join(names[:5])}{', …' * (len(names) > 5)})" if names else what
    return OrchError("not_delivered", message, f"{hint} Then run `done` again.", cause=cause, files=names)
