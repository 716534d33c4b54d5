"""Running the set-up and the checks on a commit, in a worktree where no agent works.

The worktree is kept from one commit to the next. So is what set-up has made in it, and nothing that a check has.
"""

import hashlib
import os

from orch_inbox import jsontext
from orch_inbox.attempts import children
from orch_inbox.core.records import Run
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.tables import tasks, threads, trials
from orch_inbox.core.tables.trials import Trial
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.git import local_files, remote, reuse, submodules
from orch_inbox.git.notes import Notes
from orch_inbox.landing.turn import Turn
from orch_inbox.processes import lineage, shell
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.typing_lite import Callable, Iterable, Sequence

_BEAT = 0.5  # seconds
_TRIES, _TRIES_IF_FLAKY = 3, 5


class Check:
    def __init__(self, command: str, task_id: str | None = None) -> None:
        """A check of the run has no task."""
        self.command, self.task_id = command, task_id
        self.key = (command, task_id if "ORCH_TASK" in command else None)


def distinct(checks: Iterable[Check]) -> list[Check]:
    first: dict[object, Check] = {}
    for check in checks:
        first.setdefault(check.key, check)
    return list(first.values())


class Failure:
    def __init__(self, check: Check, status: int, output: str, *, is_set_up: bool) -> None:
        self.check, self.status, self.output, self.is_set_up = check, status, output, is_set_up

    def __str__(self) -> str:
        return (
            f"the {'set-up command' if self.is_set_up else 'check'} `{self.check.command}` {describe_exit(self.status)}"
        )

    def refusal(self, where: str, hint: str | None = None, **details: object) -> OrchError:
        details |= {"check": self.check.command, "exit_code": self.status, "output": self.output}
        return OrchError("check_failed", f"{self} {where}".strip(), hint, **details)


class Checker:
    def __init__(
        self, turn: Turn, run: Run, spec: RunSpec, watch: Callable[[Transaction], object] | None = None
    ) -> None:
        """`watch` is called while a command runs, and raises to stop it."""
        self._turn, self._ctx, self._worktree, self._run, self._spec = turn, turn.ctx, turn.worktree, run, spec
        self._watch = watch or turn.run
        self._holds: str | None = None  # the commit that the worktree is ready for

    def first_failure(self, commit: str, checks: Sequence[Check], tries: int = 1) -> Failure | None:
        """The first check that fails that many times in a row. With none to run, there is no set-up either."""
        self._holds = None
        for check, digest in self._digests(commit, checks).items():
            with self._ctx.read() as tx:
                trial = trials.find(tx, self._run.run_id, digest)
            while not trial or 0 < trial.failures < tries:
                failures = trial.failures if trial else 0
                trial = self._try(commit, check, digest, failures, afresh=0 < failures == tries - 1)
            if trial.failures:
                status, output, is_set_up = jsontext.loads(trial.failure or "")
                return Failure(Check(self._spec["setup"]) if is_set_up else check, status, output, is_set_up=is_set_up)
        return None

    def verdict(self, commit: str, checks: Sequence[Check]) -> Failure | None:
        """A check may be flaky, so nobody is blamed for one failure. The last try is in a new worktree."""
        return self.first_failure(commit, checks, _TRIES_IF_FLAKY if self._run.flaky else _TRIES)

    def _try(self, commit: str, check: Check, digest: str, failures: int, *, afresh: bool) -> Trial:
        self._turn.require_time()
        failure = None if self._holds == commit else self._prepare(commit, afresh=afresh)
        if not failure and check.command != self._spec.get("setup"):
            failure = self._attempt(check)
        self._holds = None if failure else commit
        said = jsontext.dumps([failure.status, failure.output, failure.is_set_up]) if failure else None
        trial = Trial(run_id=self._run.run_id, digest=digest, failures=failures + 1 if failure else 0, failure=said)
        with self._ctx.write() as tx:
            run = self._turn.run(tx)
            trials.record(tx, trial)
            if failures and not failure:
                run.flaky = self._run.flaky = 1
                tx.save(run)
        return trial

    def forget_passes(self, commit: str, checks: Sequence[Check]) -> None:
        """They may have passed before something outside the repository broke."""
        digests = self._digests(commit, checks)
        with self._ctx.write() as tx:
            for digest in digests.values():
                if (trial := trials.find(tx, self._run.run_id, digest)) and not trial.failures:
                    trials.forget(tx, self._run.run_id, digest)

    def _digests(self, commit: str, checks: Sequence[Check]) -> dict[Check, str]:
        if not checks:
            return {}
        same = [self._turn.git("rev-parse", f"{commit}^{{tree}}"), self._spec.get("setup")]
        return {check: hashlib.sha256(jsontext.dumps([*same, *check.key]).encode()).hexdigest() for check in checks}

    def _prepare(self, commit: str, *, afresh: bool) -> Failure | None:
        worktree, checkout = self._worktree, self._worktree.repository
        self._turn.end_descendants()
        remote.obtain_large_files(checkout, self._spec.get("remote"), [commit])
        if afresh or not self._switch_to(commit):
            worktree.create(commit)
        submodules.fill(worktree.git, checkout.folder)
        local_files.include(checkout, worktree.folder, local := local_files.named_and_ignored(checkout))
        os.makedirs(worktree.folder + self._run.subfolder, exist_ok=True)
        if not (command := self._spec.get("setup")):
            return None
        failure = self._attempt(Check(command), is_set_up=True)
        made = worktree.git.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        notes = Notes(worktree.private, [], afresh=True)
        notes.left_ignored = set() if failure else set(made) - set(local)
        notes.save()
        return failure

    def _switch_to(self, commit: str) -> bool:
        worktree = self._worktree
        if not reuse.is_possible(worktree) or submodules.listed(worktree.git):  # a check may have written in those
            return False
        kept = Notes(worktree.private, []).left_ignored if self._spec.get("setup") else None
        try:
            reuse.switch(worktree, commit, kept or set(), drop_other_ignored=True)
        except OrchError:
            return False
        return True

    def _attempt(self, check: Check, *, is_set_up: bool = False) -> Failure | None:
        def beat() -> float:
            self._ctx.connection.stop_if_cancelled()
            with self._ctx.read() as tx:
                self._watch(tx)
            return _BEAT

        env = children.environment_of_the_run(self._ctx, self._run) | {
            "ORCH_PORT": str(threads.ports_of(self._run)),
            lineage.VARIABLE: self._turn.holder,
            "ORCH_TASK": check.task_id or "",
            "ORCH_WORKSPACE": self._turn.git.folder + self._run.subfolder,
        }
        folder = self._worktree.folder + self._run.subfolder
        with self._ctx.read() as tx:
            own = tasks.spec(tx, tasks.require(tx, self._run.run_id, check.task_id).id) if check.task_id else {}
        limit = children.time_limit(self._ctx, self._spec, own)
        status, output = shell.run(check.command, folder, env, limit, beat, self._ctx.redact)
        return Failure(check, status, output, is_set_up=is_set_up) if status else None
