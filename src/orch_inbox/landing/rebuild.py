"""Building the result branch of a run that does not land, anew each time, from its done code tasks."""

from orch_inbox.core import states
from orch_inbox.core.tables import runs, tasks, threads
from orch_inbox.errors import OrchError
from orch_inbox.git import branches, merges, remote
from orch_inbox.landing import blame, branch, following
from orch_inbox.landing.checker import Check, Checker, Failure, distinct
from orch_inbox.landing.turn import Turn
from orch_inbox.runtime import paging
from orch_inbox.text import quote
from orch_inbox.typing_lite import Sequence, TypedDict


class Outcome(TypedDict):
    commit: str
    checked: bool
    merged: list[str]
    count: int


class Rebuild:
    def __init__(self, turn: Turn) -> None:
        self._turn, self._ctx, self._git = turn, turn.ctx, turn.git
        with self._ctx.read() as tx:
            self._run = run = turn.run(tx)
            self._spec = runs.spec(tx, run.run_id)
            done = [thread for thread in threads.done_in_worktrees(tx, run.run_id) if thread.branch]
        if not (done or run.merged_commit):  # else the branch still has work that has since been cancelled
            hint = f"orch status --run {run.run_id}"
            raise OrchError("wrong_state", f"run {run.run_id} has no done code task to merge", hint)
        self._base = following.latest_base(self._ctx, self._git, run)
        self._changed = [thread for thread in done if thread.what_was_saved().get("changed", True)]
        self._task_of = {thread.result_commit or "": thread.task_id for thread in self._changed}
        remote.obtain(self._git, self._spec.get("remote"), run.run_id, list(self._task_of))
        self._tips = self._git.independent(self._base, list(self._task_of))
        self._results = [tip for tip in self._tips if tip != self._base]

    def onto_the_branch(self, *, check: bool) -> Outcome:
        git, name = self._git, branch.name(self._git, self._run)
        branch.require_ours(git, self._run, name)
        commit = self._combine()
        remote.obtain_large_files(git, self._spec.get("remote"), [commit])
        if checks := self._checks() if check else []:
            self._require_passing(commit, checks)
        before = branch.require_ours(git, self._run, name)  # the checks may have taken an hour
        self._adopt_the_base()
        with self._ctx.write() as tx:  # both count as ours, in case we are killed before the branch has moved
            run = self._turn.run(tx)
            run.merged_commit = f"{before or ''} {commit}"
            tx.save(run)
        branches.move(git, f"refs/heads/{name}", commit, before or "")
        merged = self._names(self._results)[: paging.ROWS]
        return {"commit": commit, "checked": bool(checks), "merged": merged, "count": len(self._changed)}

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
            hint = self._line_that_mends("resolve", clashing, body)
            raise OrchError(
                "merge_conflict", f"{who} conflict in {', '.join(files)}", hint, tasks=clashing, files=files
            ) from None

    def _checks(self) -> list[Check]:
        if of_the_run := self._spec.get("checks"):
            return distinct(map(Check, of_the_run))
        with self._ctx.read() as tx:
            return distinct(
                Check(command, thread.task_id)
                for thread in self._changed
                for command in tasks.spec(tx, thread.task).get("checks", ())
            )

    def _require_passing(self, commit: str, checks: list[Check]) -> None:
        checker = Checker(self._turn, self._run, self._spec)
        try:
            if failure := checker.verdict(commit, checks):
                raise self._refusal(checker, failure)
        finally:
            if self._turn.worktree.exists:  # such a run is seldom merged twice
                self._turn.worktree.remove()

    def _refusal(self, checker: Checker, failure: Failure) -> OrchError:
        git, check = self._git, failure.check
        own = [commit for commit, task in self._task_of.items() if task == check.task_id]
        first = [tip for tip in self._results if own and git.contains(tip, own[0])][:1]

        def fails(some: Sequence[str]) -> bool:
            return bool(checker.first_failure(merges.combine(git, git.independent(self._base, some)), [check]))

        results = list(dict.fromkeys([*first, *self._results]))
        clashing = self._names(blame.clashing(results, fails, keep_first=bool(first)))
        has_moved = self._base != self._run.base_commit
        who = " and ".join(clashing + ["the base's new commits"] * (has_moved and len(clashing) == 1))
        where = f"with the work of {who}" if clashing else "on the base by itself"
        body = f"In a clean checkout of all the run's work, {failure} {where}."
        body += " Make it pass, keeping what each task intends."
        flags = f" --check {quote(check.command)}" * bool(check.task_id)
        hint = self._line_that_mends("mend", self._names(self._results), body, flags)
        if clashing:
            self._adopt_the_base()
        elif has_moved:  # no later task should start from that
            hint = f"Mend {self._run.followed_branch()}, and merge again. Its new commits were not taken in."
        return failure.refusal(where, hint, tasks=clashing)

    def _names(self, commits: Sequence[str]) -> list[str]:
        return [self._task_of[commit] for commit in commits if commit != self._base]

    def _line_that_mends(self, kind: str, after: Sequence[str], body: str, flags: str = "") -> str:
        """It adds a task, unless the last such line has been run and its task is not over."""
        run_id = self._run.run_id
        with self._ctx.read() as tx:
            name = tasks.free_name(tx, run_id, kind)
            last = tasks.find(tx, run_id, f"{kind}-{int(name.rpartition('-')[2]) - 1}")
        if last and last.has_status(*states.MOVING):
            return f"orch wait --run {run_id} --task {last.task_id}"
        order = "".join(f" --after {task}" for task in after)
        how = f"--execution-mode code --dispatch --body {quote(body)}{flags}"
        return f"orch task add --run {run_id} --task {name}{order} {how}"
