"""An attempt's folder: choosing it, preparing it and saving it. No transaction is open while git runs."""

import os

from orch_inbox import jsontext
from orch_inbox.commands.context import Context
from orch_inbox.commands.lease import Keeper, child_environment
from orch_inbox.core.entities import runs, threads
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError, invalid
from orch_inbox.store import location
from orch_inbox.text import clip, first_line
from orch_inbox.typing_lite import Data
from orch_inbox.workspace import process, remote
from orch_inbox.workspace.git import Git
from orch_inbox.workspace.worktree import Worktree


def require_repository(ctx: Context, run_id: str) -> None:
    with ctx.read() as tx:
        run = runs.require(tx, run_id)
        spec = {} if run.has_code else runs.spec(tx, run.run_id)
    if not run.has_code:
        base_commit = run.base_commit or head_for_code(run.workspace)
        share_base(run.workspace, spec, run.run_id, base_commit)
        with ctx.write() as tx:
            tx.execute(
                "UPDATE runs SET has_code = 1, base_commit = COALESCE(base_commit, ?) WHERE run_id = ?",
                base_commit,
                run.run_id,
            )


def share_base(workspace: str, spec: RunSpec, run_id: str, commit: str) -> None:
    if "remote" in spec:
        remote.push(Git(workspace), spec["remote"], commit, f"orch/{run_id}/base", commit[:8])


def head_for_code(workspace: str) -> str:
    git = Git(workspace)
    if head := git.commit_of("HEAD"):
        return head
    status, _, complaint = git.attempt("rev-parse", "--git-dir")
    cause = (
        f"{workspace} is not in a git repository ({complaint})"
        if status
        else f"the repository at {workspace} has no commit yet"
    )
    raise invalid(
        f"code mode needs a commit to start from, and {cause}", "Make a first commit, or use --execution-mode shared."
    )


def assign(ctx: Context, tx: Txn, thread: Thread) -> None:
    """In the claim's transaction: name the worktree, if the attempt needs one."""
    code = thread.execution_mode == "code"
    if not thread.folder and (
        code or (thread.execution_mode == "analysis" and threads.upstream_results(tx, thread.task))
    ):
        branch = f"orch/{thread.run_id}/{thread.task_id}-{thread.attempt_no}"
        folder = os.path.join(ctx.files, "worktrees", thread.run_id, thread.file_name)
        tx.update(thread, folder=folder, branch=branch if code else None)


def require_reachable(ctx: Context, thread: Thread) -> None:
    """Before a claim on another machine, so that a worker who could not do the task leaves it to one who can."""
    with ctx.read() as tx:
        run = tx.get(Run, thread.run_id)
        name = runs.spec(tx, run.run_id).get("remote")
        builds_on = [*threads.upstream_results(tx, thread.task), *filter(None, [_work_to_go_on_from(tx, thread)])]
    if thread.execution_mode == "code" or (builds_on and thread.execution_mode == "analysis"):
        commits = [run.base_commit, *(other.result_commit for other in builds_on)]
        remote.obtain(Git(ctx.workspace or run.workspace), name, run.run_id, list(filter(None, commits)))


def worktree_of(ctx: Context, thread: Thread) -> Worktree:
    with ctx.read() as tx:
        return Worktree(thread.repository(tx.get(Run, thread.run_id)), thread.folder or "", thread.branch)


def prepare(ctx: Context, thread: Thread) -> Thread:
    """Make the worktree ready, unless it is. Raises `storage` with the reason if it cannot be."""
    location.make_hidden_folder(ctx.files)
    worktree = worktree_of(ctx, thread)
    with Keeper(ctx, thread) as keeper, worktree.lock():
        with ctx.read() as tx:
            thread = tx.get(Thread, thread.thread_id)
            run = tx.get(Run, thread.run_id)
            base, place = run.base_commit or "", thread.place(run)
            spec = runs.spec(tx, thread.run_id)
            upstream = [other.result_commit or "" for other in threads.upstream_results(tx, thread.task)]
            last = _work_to_go_on_from(tx, thread)
        if thread.start_commit or not thread.live:
            return thread
        # If the last folder is on another machine, only what was committed and pushed there can be had.
        own = last and save(ctx, last).get("commit", last.result_commit)
        if "remote" in spec or thread.checkout or (last and last.checkout):
            remote.obtain(worktree.repository, spec.get("remote"), thread.run_id, [own or base, *upstream])
        first, *others = worktree.repository.independent([own or base, *upstream])
        worktree.create(first)
        conflicts = worktree.merge_in(others)
        if last and last.conflicts:
            conflicts += [
                name for name in worktree.with_markers(jsontext.loads(last.conflicts)) if name not in conflicts
            ]
        os.makedirs(place, exist_ok=True)
        if setup := spec.get("setup"):
            _set_up(ctx, thread, setup, place, keeper)
        start = worktree.git.commit_of("HEAD") if others or setup else first
        with ctx.write() as tx:
            thread = tx.get(Thread, thread.thread_id)
            tx.update(
                thread,
                start_commit=start,
                branch=worktree.branch,
                conflicts=jsontext.dumps(conflicts) if conflicts else None,
            )
    return thread


def _work_to_go_on_from(tx: Txn, thread: Thread) -> Thread | None:
    for attempt in reversed(threads.of_task(tx, thread.task) if thread.execution_mode == "code" else []):
        if attempt.attempt_no < thread.attempt_no and attempt.branch and attempt.start_commit:
            return attempt
        if attempt.fresh:
            break
    return None


def _set_up(ctx: Context, thread: Thread, command: str, place: str, keeper: Keeper) -> None:
    from orch_inbox.workspace import checks

    status, output = checks.run(command, place, child_environment(ctx, thread), keeper.require_live)
    if status:
        raise OrchError("storage", f"the set-up command `{command}` {process.describe_exit(status)}\n{output}".strip())


def save(ctx: Context, thread: Thread, summary: str = "work in progress") -> Data:
    """Commit what is uncommitted, and record the commit. A done attempt keeps the one that was checked."""
    from orch_inbox.workspace import saving

    if not (thread.branch and thread.start_commit):
        return {}
    worktree = worktree_of(ctx, thread)
    if not worktree.exists:
        return {}
    with ctx.read() as tx:
        remote_name = runs.spec(tx, thread.run_id).get("remote")
    origin = f"Run {thread.run_id}, attempt {thread.attempt_no}, by {thread.claimed_by}."
    with worktree.lock():
        commit, left_out = saving.save(
            worktree.git, thread.branch, f"{thread.task_id}: {first_line(thread.title)}\n\n{clip(summary)}\n\n{origin}"
        )
        if remote_name:
            remote.push(worktree.repository, remote_name, commit, thread.branch, thread.short_id)
        with ctx.write() as tx:
            sql = "UPDATE threads SET result_commit = ? WHERE thread_id = ? AND status <> 'done'"
            tx.execute(sql, commit, thread.thread_id)
    return {"commit": commit} | ({"left_out": left_out[:50]} if left_out else {})


def save_if_possible(ctx: Context, thread: Thread, summary: str = "work in progress") -> Data:
    """For an attempt that did not succeed. Its files stay in the folder, and the next attempt tries again."""
    try:
        return save(ctx, thread, summary)
    except (OrchError, OSError) as error:
        return {"not_committed": str(error)}
