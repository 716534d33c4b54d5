"""An attempt's worktree: naming it and making it ready. No transaction is open while git runs."""

import os

from orch_inbox import jsontext
from orch_inbox.attempts import children, work
from orch_inbox.attempts.lease import Renewal
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.rules import failure
from orch_inbox.core.tables import runs, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import DatabaseError, OrchError
from orch_inbox.git import remote
from orch_inbox.git.program import Git
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.runtime.context import Context
from orch_inbox.store import location


def assign(ctx: Context, tx: Transaction, thread: Thread) -> None:
    """Name the worktree of a thread that is being claimed, if it needs one."""
    code = thread.execution_mode == "code"
    if code or (thread.execution_mode == "analysis" and threads.upstream_results(tx, thread.task)):
        thread.stage = "preparing"
        thread.folder = os.path.join(ctx.files, "worktrees", thread.run_id, thread.file_name)
        thread.branch = f"orch/{thread.run_id}/{thread.task_id}-{thread.attempt_no}" if code else None


def require_reachable(ctx: Context, thread: Thread) -> None:
    """Fetch what a thread builds on before it is claimed, so that a worker who cannot leaves it to one who can."""
    with ctx.read() as tx:
        run = tx.get(Run, thread.run_id)
        name = runs.spec(tx, run.run_id).get("remote")
        builds_on = [*threads.upstream_results(tx, thread.task), *filter(None, [_work_to_go_on_from(tx, thread)])]
    if thread.execution_mode == "code" or (builds_on and thread.execution_mode == "analysis"):
        commits = [run.base_commit, *(other.result_commit for other in builds_on)]
        remote.obtain(Git(ctx.caller.checkout or run.workspace), name, run.run_id, list(filter(None, commits)))


def prepare_or_fail(ctx: Context, thread: Thread) -> Thread:
    try:
        return _prepare(ctx, thread)
    except DatabaseError:
        raise
    except (OrchError, OSError) as error:
        with ctx.write(thread.holder) as tx:
            if (thread := threads.latest(tx, thread)).live:
                failure.fail_attempt(tx, thread, "prepare_failed", f"Its folder could not be prepared: {error}")
        return thread


def _prepare(ctx: Context, thread: Thread) -> Thread:
    location.make_files_folder(ctx.files)
    worktree = work.worktree_of(ctx, thread)
    with Renewal(ctx, thread), worktree.lock():
        with ctx.read() as tx:
            thread = threads.latest(tx, thread)
            run = tx.get(Run, thread.run_id)
            base, place = run.base_commit or "", thread.place(run)
            spec = runs.spec(tx, thread.run_id)
            upstream = [other.result_commit or "" for other in threads.upstream_results(tx, thread.task)]
            last = _work_to_go_on_from(tx, thread)
        if thread.stage != "preparing" or not thread.live:
            return thread
        # If the last folder is on another machine, only what was committed and pushed there can be had.
        own = work.save(ctx, last).get("commit", last.result_commit) if last else None
        if spec.get("remote") or thread.checkout or (last and last.checkout):
            remote.obtain(worktree.repository, spec.get("remote"), thread.run_id, [own or base, *upstream])
        first, *others = worktree.repository.independent([own or base, *upstream])
        worktree.create(first)
        conflicts = worktree.merge_in(others)
        if last and last.conflicts:
            conflicts += [name for name in worktree.with_markers(last.conflict_list()) if name not in conflicts]
        os.makedirs(place, exist_ok=True)
        if setup := spec.get("setup"):
            _set_up(ctx, thread, setup, place)
        start = worktree.git.commit_of("HEAD") if others or setup else first
        with ctx.write() as tx:
            thread = threads.latest(tx, thread)
            thread.stage, thread.start_commit, thread.branch = "working", start, worktree.branch
            thread.conflicts = jsontext.dumps(conflicts) if conflicts else None
            tx.save(thread)
    return thread


def _work_to_go_on_from(tx: Transaction, thread: Thread) -> Thread | None:
    for attempt in reversed(threads.of_task(tx, thread.task) if thread.execution_mode == "code" else []):
        if attempt.attempt_no < thread.attempt_no and attempt.branch and attempt.stage != "preparing":
            return attempt
        if attempt.fresh:
            break
    return None


def _set_up(ctx: Context, thread: Thread, command: str, place: str) -> None:
    status, output = children.run_shell(ctx, thread, command, place)
    if status:
        raise OrchError("storage", f"the set-up command `{command}` {describe_exit(status)}\n{output}".strip())
