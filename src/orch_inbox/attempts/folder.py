"""An attempt's worktree: naming it and making it ready. No transaction is open while git runs."""

import os

from orch_inbox import credentials, jsontext
from orch_inbox.attempts import children, lease, patience, update, work
from orch_inbox.attempts.account import Account
from orch_inbox.core.records import Run, Task, Thread
from orch_inbox.core.rules import failure
from orch_inbox.core.tables import executions, runs, spares, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import DatabaseError, OrchError, RemoteAway
from orch_inbox.git import branches, index, local_files, remote, reuse, submodules
from orch_inbox.git.notes import Notes
from orch_inbox.git.program import Git, printable, readable
from orch_inbox.git.worktree import Worktree
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.runtime.context import Context
from orch_inbox.store import location


def assign(ctx: Context, tx: Transaction, thread: Thread) -> None:
    """Name the worktree of a thread that is being claimed, if it needs one."""
    run, code = tx.get(Run, thread.run_id), thread.execution_mode == "code"
    if thread.origin == "released" and ctx.caller.keeper == "loop" and _take_over_the_last_folder(tx, thread):
        return
    if _needs_a_worktree(tx, thread):
        # A worker that claims for itself may be in a sandbox that can write only to the project.
        root = (
            location.folder_outside_the_checkout(ctx.files, ctx.caller.env)
            if ctx.caller.keeper == "loop"
            else ctx.files
        )
        thread.stage = "preparing"
        parent, is_reused = os.path.join(root, "worktrees", thread.run_id), run.tip and ctx.caller.keeper == "loop"
        own = os.path.join(parent, f"work-{thread.short_id}" if is_reused else thread.file_name)
        thread.folder = (is_reused and _take_a_spare(tx, thread, parent)) or own
        thread.branch = branches.usual(thread.run_id, f"{thread.task_id}-{thread.attempt_no}") if code else None


def _take_over_the_last_folder(tx: Transaction, thread: Thread) -> bool:
    """It goes on just where the last attempt was cut off, so that the client's session still fits."""
    last, started = threads.of_task(tx, thread.task)[-2], executions.of_task(tx, thread.task)
    was_cut_off = bool(started) and started[-1].thread_id == last.thread_id and executions.was_cut_off(started[-1])
    is_here = last.checkout == thread.checkout and os.path.isdir(last.folder or "") and last.stage == "working"
    if was_cut_off and is_here:
        thread.folder, thread.branch, thread.start_commit = last.folder, last.branch, last.start_commit
        thread.built_on, thread.conflicts, thread.landed_before = last.built_on, last.conflicts, last.landed_before
        thread.result_commit, thread.own_faults = last.result_commit, last.own_faults
        last.folder = None
        tx.save(last)
    return was_cut_off and is_here


def set_up_again(ctx: Context, thread: Thread) -> None:
    """In a folder that was taken over, since the servers that set-up starts end with each attempt."""
    with ctx.read() as tx:
        command = runs.spec(tx, thread.run_id).get("setup")
    worktree = work.worktree_of(ctx, thread)
    with worktree.lock():
        if command and worktree.exists:
            Account(ctx, thread, worktree).note_an_interrupted_check()
            Account(ctx, thread, worktree).before_a_command()
            children.run_shell(ctx, thread, command)  # if half-done work fails it, only the worker can mend that
            Account(ctx, thread, worktree).after_a_command(set_up=True)


def _needs_a_worktree(tx: Transaction, thread: Thread) -> bool:
    if thread.execution_mode != "analysis":
        return thread.execution_mode == "code"
    return bool(tx.get(Task, thread.task).starts_from if thread.author else threads.upstream_results(tx, thread.task))


def _take_a_spare(tx: Transaction, thread: Thread, parent: str) -> str | None:
    for spare in spares.of_run(tx, thread.run_id):
        is_here = os.path.dirname(spare.folder) == parent and os.path.isdir(spare.folder)
        if is_here and spare.checkout == thread.checkout and spares.remove_if_free(tx, spare.folder):
            return spare.folder
    return None


def _builds_on(tx: Transaction, run: Run, thread: Thread) -> tuple[str, list[str]]:
    """The commit that its worktree starts from, and those that are merged into that."""
    more = tx.get(Task, thread.task).starts_from
    if more and thread.author:
        return more, []
    if run.tip:
        return run.tip, [more] if more else []
    return run.base_commit or "", [other.result_commit or "" for other in threads.upstream_results(tx, thread.task)]


def require_reachable(ctx: Context, thread: Thread) -> None:
    """Fetch what a thread builds on before it is claimed, so that a worker who cannot leaves it to one who can."""
    with ctx.read() as tx:
        run = tx.get(Run, thread.run_id)
        name = runs.spec(tx, run.run_id).get("remote")
        if not _needs_a_worktree(tx, thread):
            return
        (base, upstream), last = _builds_on(tx, run, thread), _work_to_go_on_from(tx, run, thread)
    commits = list(filter(None, (base, *upstream, last.result_commit if last else None)))
    remote.obtain(Git(ctx.caller.checkout or run.workspace), name, run.run_id, commits)


def prepare_or_fail(ctx: Context, thread: Thread) -> Thread:
    step = update.merge_the_tip_in if thread.stage == "updating" else _prepare
    try:
        with lease.kept_for(ctx, thread):
            return patience.through_an_outage(ctx, thread, lambda: step(ctx, thread))
    except DatabaseError:
        raise
    except RemoteAway as away:
        away.hint = f"inbox show --thread {thread.thread_id}"  # which goes on preparing it
        raise
    except (OrchError, OSError) as error:
        why = ctx.redact(readable(f"Its folder could not be prepared: {error}"))
        with ctx.write(thread.holder) as tx:
            if (thread := threads.latest(tx, thread)).live:
                failure.fail_to_prepare(tx, thread, why)
        return thread


def _prepare(ctx: Context, thread: Thread) -> Thread:
    location.make_files_folder(ctx.files)
    worktree = work.worktree_of(ctx, thread)
    with worktree.lock():
        with ctx.read() as tx:
            thread = threads.latest(tx, thread)
            run, spec = tx.get(Run, thread.run_id), runs.spec(tx, thread.run_id)
            (base, upstream), last = _builds_on(tx, run, thread), _work_to_go_on_from(tx, run, thread)
        if thread.stage != "preparing" or not thread.live:
            return thread
        # If the last folder is on another machine, only what was committed and pushed there can be had.
        own = work.save(ctx, last).get("commit", last.result_commit) if last else None
        needed = [base, *filter(None, [own]), *upstream]
        if spec.get("remote") or thread.checkout or (last and last.checkout):
            remote.obtain(worktree.repository, spec.get("remote"), thread.run_id, needed)

        def fill(ignored: set[str] | None) -> list[str]:
            thread.start_commit, conflicts = _check_out(ctx, worktree, base, own, upstream, spec.get("remote"), ignored)
            thread.branch = worktree.branch
            os.makedirs(thread.place(run), exist_ok=True)
            if last:
                conflicts += [name for name in _carry_over(ctx, last, thread, worktree) if name not in conflicts]
            is_pristine = not (last or conflicts)
            _set_up(ctx, thread, worktree, spec.get("setup"), is_pristine=is_pristine, may_fail=bool(conflicts))
            return conflicts

        left = Notes(worktree.private, []).left_ignored if reuse.is_possible(worktree) else None
        try:
            conflicts = fill(left)
        except OrchError as error:
            if left is None or isinstance(error, DatabaseError) or error.code != "storage":
                raise
            conflicts = fill(None)  # what an earlier task left in it may be the cause
        with ctx.write() as tx:
            ready = threads.latest(tx, thread)
            ready.stage, ready.start_commit, ready.branch = "working", thread.start_commit, thread.branch
            ready.built_on = " ".join(Notes(worktree.private, []).floors)
            ready.landed_before = run.landed
            if run.unprepared:
                (run := tx.get(Run, run.run_id)).unprepared = 0
                tx.save(run)
            ready.conflicts = jsontext.dumps(conflicts) if conflicts else None
            tx.save(ready)
    return ready


def _check_out(
    ctx: Context,
    worktree: Worktree,
    base: str,
    own: str | None,
    upstream: list[str],
    remote_name: str | None,
    ignored: set[str] | None,
) -> tuple[str, list[str]]:
    """Make the worktree, or use it again with these ignored files in it. Returns its start, and what conflicts."""
    floors = worktree.repository.independent(base, upstream)
    first, *others = worktree.repository.independent(own, [base, *upstream]) if own else floors
    remote.obtain_large_files(worktree.repository, remote_name, [first, *others])
    if ignored is None:
        worktree.create(first)
    else:
        reuse.switch(worktree, first, ignored, drop_other_ignored=False)
    conflicts = worktree.merge_in(others)
    start = (worktree.git.commit_of("HEAD") or "") if others else first
    index.copy(worktree, "index", "orch-index")
    notes = Notes(worktree.private, floors, afresh=True)
    notes.base = base
    if ignored:
        notes.ignored, notes.set_up_at = ignored, notes.now()
    notes.baseline = None if own or conflicts else (floors, start)
    notes.secrets = credentials.traces_of(ctx.secrets())
    notes.save()
    submodules.fill(worktree.git, worktree.repository.folder)
    return start, conflicts


def _carry_over(ctx: Context, last: Thread, thread: Thread, worktree: Worktree) -> list[str]:
    """Give it, uncommitted, what could not be committed of the last attempt. Returns its unresolved conflicts."""
    children.end_descendants(last)
    if (old := work.worktree_of(ctx, last)).exists:
        with old.lock():
            findings = (account := Account(ctx, last, old)).findings()
        notes = Notes(worktree.private, [])
        notes.secrets |= account.notes.secrets
        notes.save()
        local_files.copy(old.folder, worktree.folder, findings.credentials | findings.secret_lines)
    return printable(Account(ctx, thread, worktree).findings().marked) if last.conflicts else []


def _set_up(
    ctx: Context, thread: Thread, worktree: Worktree, command: str | None, *, is_pristine: bool, may_fail: bool
) -> None:
    """Copy in the user's local files and run the set-up, noting that none of what they leave is the worker's."""
    local = local_files.named_and_ignored(worktree.repository)
    if not (local or command or may_fail):
        return
    if is_pristine or not thread.branch:  # an analysis task has no work to start with, conflicts or not
        notes = Notes(worktree.private, [])
        notes.before = (set(), set())
        notes.save()
    else:
        Account(ctx, thread, worktree).before_a_command()
    local_files.include(worktree.repository, worktree.folder, local)
    status, output = children.run_shell(ctx, thread, command) if command else (0, "")
    if status and not may_fail:  # with conflicts, the worker may be the only one who can make it pass
        raise OrchError("storage", f"the set-up command `{command}` {describe_exit(status)}\n{output}".strip())
    Account(ctx, thread, worktree).after_a_command(set_up=True)


def _work_to_go_on_from(tx: Transaction, run: Run, thread: Thread) -> Thread | None:
    for attempt in reversed(threads.of_task(tx, thread.task) if thread.execution_mode == "code" else []):
        if run.tip and attempt.status == "done":  # the tip has it
            break
        if attempt.attempt_no < thread.attempt_no and attempt.branch and attempt.stage != "preparing":
            return attempt
        if attempt.fresh:
            break
    return None
