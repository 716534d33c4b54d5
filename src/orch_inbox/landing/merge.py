"""Building a run's result branch from its done code tasks. The branch moves only to a commit that has passed."""

import os
import zlib

from orch_inbox import jsontext
from orch_inbox.core import states
from orch_inbox.core.records import Run, Thread
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.tables import runs, tasks, threads
from orch_inbox.errors import OrchError
from orch_inbox.git import branches, merges, remote
from orch_inbox.git.lock import Lock
from orch_inbox.git.program import Git
from orch_inbox.landing import blame, following
from orch_inbox.landing.checker import Checker, Checks, Failure
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.store import location
from orch_inbox.text import quote
from orch_inbox.typing_lite import Sequence, TypedDict


class LeftOut(TypedDict):
    task_id: str
    path: str
    folder: str


class Merged(TypedDict):
    branch: str
    commit: str
    base: str
    unfollowed: str | None
    checked: bool
    merged: list[str]
    count: int
    unfinished: int
    left_out: list[LeftOut]


def merge_results(ctx: Context, run: Run, *, check: bool) -> Merged:
    git = Git(run.workspace)
    location.make_files_folder(ctx.files)
    with Lock(os.path.join(ctx.files, "merge.lock"), git):
        with ctx.read() as tx:
            run, spec = tx.get(Run, run.run_id), runs.spec(tx, run.run_id)
            done = threads.done_in_worktrees(tx, run.run_id)
        if not any(thread.branch for thread in done) or not run.base_commit:
            hint = f"orch status --run {run.run_id}"
            raise OrchError("wrong_state", f"run {run.run_id} has no done code task to merge", hint)
        return _Merge(ctx, git, run, spec, done).onto_the_branch(check=check)


class _Merge:
    def __init__(self, ctx: Context, git: Git, run: Run, spec: RunSpec, done: Sequence[Thread]) -> None:
        self._ctx, self._git, self._run, self._spec, self._done = ctx, git, run, spec, done
        self._base = following.latest_base(ctx, run)
        self._changed = [thread for thread in done if thread.branch and thread.what_was_saved().get("changed", True)]
        self._task_of = {thread.result_commit or "": thread.task_id for thread in self._changed}
        remote.obtain(git, spec.get("remote"), run.run_id, list(self._task_of))
        self._tips = git.independent(self._base, list(self._task_of))
        self._results = [tip for tip in self._tips if tip != self._base]

    def onto_the_branch(self, *, check: bool) -> Merged:
        git, run = self._git, self._run
        branch = branches.possible(git, branches.usual(run.run_id, "result"))
        _require_ours(git, run, branch)
        commit = self._combine()
        remote.obtain_large_files(git, self._spec.get("remote"), [commit])
        if checks := self._checks() if check else {}:
            self._require_passing(commit, checks)
        before = _require_ours(git, run, branch)  # the checks may have taken an hour
        self._adopt_the_base()
        with self._ctx.write() as tx:  # both tips count as ours, in case we are killed before the branch has moved
            run = tx.get(Run, run.run_id)
            run.merged_commit = f"{before or ''} {commit}"
            tx.save(run)
        git("update-ref", f"refs/heads/{branch}", commit, before or "")
        left_out: list[LeftOut] = [
            {"task_id": thread.task_id, "path": path, "folder": thread.folder or ""}
            for thread in self._done
            for path in thread.what_was_saved().get("left_out", ())
        ]
        return {
            "branch": branch,
            "commit": commit,
            "base": self._base,
            "unfollowed": run.unfollowed,
            "checked": bool(checks),
            "merged": self._names(self._results)[: paging.ROWS],
            "count": len(self._changed),
            "unfinished": sum(n for status, n in self._run.task_counts().items() if status not in states.FINISHED),
            "left_out": left_out[: paging.ROWS],
        }

    def _adopt_the_base(self) -> None:
        """Also where it clashes with a task, so that the task which mends that starts from it."""
        following.adopt(self._ctx, self._run, self._spec, self._base)

    def _combine(self) -> str:
        names = {tip: f"task {self._task_of[tip]}" if tip != self._base else "the base" for tip in self._tips}
        try:
            return merges.Merger(self._git, names).merge(self._tips)
        except merges.Conflict as conflict:
            self._adopt_the_base()
            clashing, files = self._names(conflict.commits), conflict.files
            who = " and ".join(clashing + ["the base's new commits"] * (self._base in conflict.commits))
            body = f"Resolve the merge conflict between {who}, keeping what both intend."
            hint = self._line_that_adds("resolve", clashing, body)
            raise OrchError(
                "merge_conflict", f"{who} conflict in {', '.join(files)}", hint, tasks=clashing, files=files
            ) from None

    def _checks(self) -> Checks:
        if of_the_run := self._spec.get("checks"):
            return dict.fromkeys(of_the_run)
        with self._ctx.read() as tx:
            return {
                command: thread.task_id
                for thread in self._changed
                for command in tasks.spec(tx, thread.task).get("checks", ())
            }

    def _require_passing(self, commit: str, checks: Checks) -> None:
        commands = jsontext.dumps([self._spec.get("setup"), *checks]).encode()
        verdict = f"{self._git('rev-parse', f'{commit}^{{tree}}')} {zlib.crc32(commands)}"
        if verdict == self._run.passed:
            return
        checker = Checker(self._ctx, self._run, self._spec)
        # A check may be flaky, so nobody is blamed for one failure.
        if checker.first_failure(commit, checks) and (failure := checker.first_failure(commit, checks)):
            raise self._refusal(checker, checks, failure)
        with self._ctx.write() as tx:
            run = tx.get(Run, self._run.run_id)
            run.passed = verdict
            tx.save(run)

    def _refusal(self, checker: Checker, checks: Checks, failure: Failure) -> OrchError:
        git, command = self._git, failure.command
        failed = {command: checks[command]} if command in checks else {}  # else it was the set-up
        own = [commit for commit, task in self._task_of.items() if task == checks.get(command)]
        first = [tip for tip in self._results if own and git.contains(tip, own[0])][:1]

        def fails(some: Sequence[str]) -> bool:
            return bool(checker.first_failure(merges.combine(git, git.independent(self._base, some)), failed))

        results = list(dict.fromkeys([*first, *self._results]))
        clashing = self._names(blame.clashing(results, fails, keep_first=bool(first)))
        has_moved = self._base != self._run.base_commit
        who = " and ".join(clashing + ["the base's new commits"] * (has_moved and len(clashing) == 1))
        where = f"with the work of {who}" if clashing else "on the base by itself"
        what = f"the {'check' if failed else 'set-up command'} `{command}` {describe_exit(failure.status)} {where}"
        body = f"In a clean checkout of all the run's work, {what}. Make it pass, keeping what each task intends."
        flags = f" --check {quote(command)}" * bool(failed and checks[command])
        hint = self._line_that_adds("mend", self._names(self._results), body) + flags
        if clashing:
            self._adopt_the_base()
        elif has_moved:  # no later task should start from that
            hint = f"Mend {self._run.followed_branch()}, and merge again. Its new commits were not taken in."
        return OrchError(
            "check_failed", what, hint, tasks=clashing, check=command, exit_code=failure.status, output=failure.output
        )

    def _names(self, commits: Sequence[str]) -> list[str]:
        return [self._task_of[commit] for commit in commits if commit != self._base]

    def _line_that_adds(self, kind: str, after: Sequence[str], body: str) -> str:
        run_id, number = self._run.run_id, 1
        with self._ctx.read() as tx:
            while tasks.find(tx, run_id, f"{kind}-{number}"):
                number += 1
        flags = "".join(f" --after {task}" for task in after) + " --execution-mode code --dispatch"
        return f"orch task add --run {run_id} --task {kind}-{number}{flags} --body {quote(body)}"


def _require_ours(git: Git, run: Run, branch: str) -> str | None:
    """Refuse to move a branch that someone else is using. Returns where it is."""
    if not (tip := git.commit_of(f"refs/heads/{branch}")):
        return None
    if branches.is_checked_out(git, branch):
        raise OrchError(
            "wrong_state", f"branch {branch} is checked out", "Switch that checkout to another branch first."
        )
    if run.merged_commit is None:  # a deleted run of the same name left it
        branches.keep(git, tip, branch)
    elif tip not in run.merged_commit.split():
        message = f"branch {branch} has commits that this run's merge did not make"
        raise OrchError("wrong_state", message, f"git branch -m {branch} ANOTHER-NAME")
    return tip
