"""What a task or a whole run has changed."""

from orch_inbox.attempts import work
from orch_inbox.attempts.account import Account
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.tables import runs, tasks, threads
from orch_inbox.errors import OrchError
from orch_inbox.git import commits, merges, remote
from orch_inbox.git.program import Git, readable
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Sequence, TypedDict


class ChangedFile(TypedDict):
    path: str
    added: int | None  # lines, which a binary file does not have
    removed: int | None


class Difference:
    def __init__(self, git: Git, old: str, new: str) -> None:
        self._git, self.old, self.new = git, old, new

    def files(self) -> list[ChangedFile]:
        lines = (line.split("\t", 2) for line in self._git.paths("diff-tree", "-r", "--numstat", self.old, self.new))
        return [{"path": readable(path), "added": _count(more), "removed": _count(less)} for more, less, path in lines]

    def patch(self) -> str:
        patch = self._git("-c", "core.quotePath=false", "diff-tree", "-p", "--find-renames", self.old, self.new)
        return readable(patch and f"{patch}\n")


def of_run(ctx: Context, run: Run) -> Difference:
    """All of its done tasks together, with markers where they conflict."""
    if not (run.has_code and run.base_commit):
        raise OrchError("wrong_state", f"run {run.run_id} has no code task", f"orch status --run {run.run_id}")
    if run.tip:
        return Difference(_git_with(ctx, run, [run.tip]), run.base_commit, run.tip)
    with ctx.read() as tx:
        results = [done.result_commit for done in threads.done_in_worktrees(tx, run.run_id) if done.result_commit]
    git = _git_with(ctx, run, results)
    return Difference(git, run.base_commit, merges.combine(git, git.independent(run.base_commit, results)))


def of_task(ctx: Context, run: Run, task_id: str) -> Difference:
    """Its latest attempt, without the work that it builds on."""
    with ctx.read() as tx:
        attempts = threads.of_task(tx, tasks.require(tx, run.run_id, task_id).id)
    for thread in reversed(attempts):
        if thread.branch and thread.start_commit:
            return _of_attempt(ctx, run, thread, thread.start_commit)
    hint = f"orch task show --run {run.run_id} --task {task_id}"
    raise OrchError("wrong_state", f"task {task_id} has had no attempt in code mode", hint)


def _of_attempt(ctx: Context, run: Run, thread: Thread, start: str) -> Difference:
    if commit := thread.landed_as:
        return Difference(_git_with(ctx, run, [commit]), f"{commit}^", commit)
    if thread.status != "done" and not thread.is_handed_in and (worktree := work.worktree_of(ctx, thread)).exists:
        with worktree.lock():
            account = Account(ctx, thread, worktree)
            tree = commits.write_tree(worktree, account.snapshot, account.work - account.findings().withheld)
        return Difference(worktree.git, account.baseline, tree)
    floors = thread.handed_over().get("floors") or (thread.built_on or start).split()
    result = thread.result_commit or start
    git = _git_with(ctx, run, [*floors, result])
    return Difference(git, merges.combine(git, floors), result)


def _git_with(ctx: Context, run: Run, wanted: Sequence[str]) -> Git:
    with ctx.read() as tx:
        name = runs.spec(tx, run.run_id).get("remote")
    remote.obtain(git := Git(run.workspace.removesuffix(run.subfolder)), name, run.run_id, wanted)
    return git


def _count(lines: str) -> int | None:
    return int(lines) if lines.isdecimal() else None
