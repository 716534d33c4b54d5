"""Running the set-up and the checks on a commit, in a worktree where no agent works.

The worktree is kept from one commit to the next. So is what set-up has made in it, and nothing that a check has.
"""

import hashlib
import os

from orch_inbox import jsontext
from orch_inbox.attempts import children
from orch_inbox.core.records import Run
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.tables import passes, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.git import local_files, remote, reuse, submodules
from orch_inbox.git.notes import Notes
from orch_inbox.landing.turn import Turn
from orch_inbox.processes import shell
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.typing_lite import Callable, Iterable, Sequence

_BEAT = 0.5  # seconds
_MORE_TRIES, _MORE_TRIES_IF_FLAKY = 2, 4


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

    def first_failure(self, commit: str, checks: Sequence[Check], *, afresh: bool = False) -> Failure | None:
        """A check that has passed on the same tree is not run again. With none to run, there is no set-up either."""
        if not checks:
            return None
        digests = self._digests(commit, checks)
        with self._ctx.read() as tx:
            due = [check for check in checks if not passes.has(tx, self._run.run_id, digests[check])]
        if due and (failure := self._prepare(commit, afresh=afresh)):
            return failure
        for check in due:
            if check.command != self._spec.get("setup") and (failure := self._attempt(check)):
                return failure
            with self._ctx.write() as tx:
                self._turn.run(tx)
                passes.add(tx, self._run.run_id, digests[check])
        return None

    def lasting_failure(self, commit: str, checks: Sequence[Check]) -> Failure | None:
        """They have failed once, but a check may be flaky. The last try is in a new worktree."""
        failure = None
        for left in reversed(range(_MORE_TRIES_IF_FLAKY if self._run.flaky else _MORE_TRIES)):
            if not (failure := self.first_failure(commit, checks, afresh=not left)):
                with self._ctx.write() as tx:
                    (run := self._turn.run(tx)).flaky = self._run.flaky = 1
                    tx.save(run)
                break
        return failure

    def verdict(self, commit: str, checks: Sequence[Check]) -> Failure | None:
        return self.first_failure(commit, checks) and self.lasting_failure(commit, checks)

    def forget(self, commit: str, checks: Sequence[Check]) -> None:
        """They may have passed before something outside the repository broke."""
        digests = self._digests(commit, checks)
        with self._ctx.write() as tx:
            for digest in digests.values():
                passes.forget(tx, self._run.run_id, digest)

    def _digests(self, commit: str, checks: Sequence[Check]) -> dict[Check, str]:
        same = [self._turn.git("rev-parse", f"{commit}^{{tree}}"), self._spec.get("setup")]
        return {check: hashlib.sha256(jsontext.dumps([*same, *check.key]).encode()).hexdigest() for check in checks}

    def _prepare(self, commit: str, *, afresh: bool) -> Failure | None:
        worktree, checkout = self._worktree, self._worktree.repository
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
            "ORCH_TASK": check.task_id or "",
            "ORCH_WORKSPACE": self._turn.git.folder + self._run.subfolder,
        }
        folder = self._worktree.folder + self._run.subfolder
        status, output = shell.run(check.command, folder, env, beat, self._ctx.redact)
        return Failure(check, status, output, is_set_up=is_set_up) if status else None
