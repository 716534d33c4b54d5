"""An attempt's worktree: naming it and making it ready. No transaction is open while git runs."""

import os

from orch_inbox import credentials, jsontext
from orch_inbox.attempts import children, patience, work
from orch_inbox.attempts.account import Account
from orch_inbox.attempts.lease import Renewal
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.rules import failure
from orch_inbox.core.tables import runs, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import DatabaseError, OrchError, RemoteAway
from orch_inbox.git import branches, index, local_files, remote, submodules
from orch_inbox.git.notes import Notes
from orch_inbox.git.program import Git, printable, readable
from orch_inbox.git.worktree import Worktree
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.runtime.context import Context
from orch_inbox.store import location


def assign(ctx: Context, tx: Transaction, thread: Thread) -> None:
    """Name the worktree of a thread that is being claimed, if it needs one."""
    code = thread.execution_mode == "code"
    if code or (thread.execution_mode == "analysis" and threads.upstream_results(tx, thread.task)):
        # A worker that claims for itself may be in a sandbox that can write only to the project.
        root = (
            location.folder_outside_the_checkout(ctx.files, ctx.caller.env)
            if ctx.caller.keeper == "loop"
            else ctx.files
        )
        thread.stage = "preparing"
        thread.folder = os.path.join(root, "worktrees", thread.run_id, thread.file_name)
        thread.branch = branches.usual(thread.run_id, f"{thread.task_id}-{thread.attempt_no}") if code else None


def require_reachable(ctx: Context, thread: Thread) -> None:
    """Fetch what a thread builds on before it is claimed, so that a worker who cannot leaves it to one who can."""
    with ctx.read() as tx:
        run = tx.get(Run, thread.run_id)
        name = runs.spec(tx, run.run_id).get("remote")
        builds_on = [*threads.upstream_results(tx, thread.task), *filter(None, [_work_to_go_on_from(tx, thread)])]
    if thread.execution_mode == "code" or (builds_on and thread.execution_mode == "analysis"):
        commits = list(filter(None, (run.base_commit, *(other.result_commit for other in builds_on))))
        remote.obtain(Git(ctx.caller.checkout or run.workspace), name, run.run_id, commits)


def prepare_or_fail(ctx: Context, thread: Thread) -> Thread:
    try:
        with Renewal(ctx, thread):
            return patience.through_an_outage(ctx, thread, lambda: _prepare(ctx, thread))
    except DatabaseError:
        raise
    except RemoteAway as away:
        away.hint = f"inbox show --thread {thread.thread_id}"  # which goes on preparing it
        raise
    except (OrchError, OSError) as error:
        why = ctx.redact(readable(f"Its folder could not be prepared: {error}"))
        with ctx.write(thread.holder) as tx:
            if (thread := threads.latest(tx, thread)).live:
                failure.fail_attempt(tx, thread, "prepare_failed", why)
        return thread


def _prepare(ctx: Context, thread: Thread) -> Thread:
    location.make_files_folder(ctx.files)
    worktree = work.worktree_of(ctx, thread)
    with worktree.lock():
        with ctx.read() as tx:
            thread = threads.latest(tx, thread)
            run, spec = tx.get(Run, thread.run_id), runs.spec(tx, thread.run_id)
            upstream = [other.result_commit or "" for other in threads.upstream_results(tx, thread.task)]
            last = _work_to_go_on_from(tx, thread)
        if thread.stage != "preparing" or not thread.live:
            return thread
        # If the last folder is on another machine, only what was committed and pushed there can be had.
        own = work.save(ctx, last).get("commit", last.result_commit) if last else None
        needed = [run.base_commit or "", *filter(None, [own]), *upstream]
        if spec.get("remote") or thread.checkout or (last and last.checkout):
            remote.obtain(worktree.repository, spec.get("remote"), thread.run_id, needed)
        thread.start_commit, conflicts = _check_out(ctx, worktree, needed[0], own, upstream, spec.get("remote"))
        thread.branch = worktree.branch
        os.makedirs(thread.place(run), exist_ok=True)
        if last:
            conflicts += [name for name in _carry_over(ctx, last, thread, worktree) if name not in conflicts]
        _set_up(ctx, thread, worktree, spec.get("setup"), is_pristine=not (last or conflicts), may_fail=bool(conflicts))
        with ctx.write() as tx:
            ready = threads.latest(tx, thread)
            ready.stage, ready.start_commit, ready.branch = "working", thread.start_commit, thread.branch
            ready.built_on = " ".join(Notes(worktree.private, []).floors)
            ready.conflicts = jsontext.dumps(conflicts) if conflicts else None
            tx.save(ready)
    return ready


def _check_out(
    ctx: Context, worktree: Worktree, base: str, own: str | None, upstream: list[str], remote_name: str | None
) -> tuple[str, list[str]]:
    """Make the worktree. Returns the commit that it starts from, and the files that conflict."""
    floors = worktree.repository.independent(base, upstream)
    first, *others = worktree.repository.independent(own, [base, *upstream]) if own else floors
    remote.obtain_large_files(worktree.repository, remote_name, [first, *others])
    worktree.create(first)
    conflicts = worktree.merge_in(others)
    start = (worktree.git.commit_of("HEAD") or "") if others else first
    index.copy(worktree, "index", "orch-index")
    notes = Notes(worktree.private, floors)
    notes.base = base
    notes.baseline = None if own or conflicts else (floors, start)
    notes.secrets = credentials.traces_of(ctx.secrets())
    notes.save()
    submodules.fill(worktree.git, worktree.repository.folder)
    return start, conflicts


def _carry_over(ctx: Context, last: Thread, thread: Thread, worktree: Worktree) -> list[str]:
    """Give it, uncommitted, what could not be committed of the last attempt. Returns its unresolved conflicts."""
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


def _work_to_go_on_from(tx: Transaction, thread: Thread) -> Thread | None:
    for attempt in reversed(threads.of_task(tx, thread.task) if thread.execution_mode == "code" else []):
        if attempt.attempt_no < thread.attempt_no and attempt.branch and attempt.stage != "preparing":
            return attempt
        if attempt.fresh:
            break
    return None
