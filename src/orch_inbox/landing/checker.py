"""Running the set-up and the checks on a commit, in a clean worktree where no agent works."""

import os

from orch_inbox.attempts import children
from orch_inbox.core.records import Run
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.tables import threads
from orch_inbox.git import local_files, remote, submodules
from orch_inbox.git.worktree import Worktree, lock_file
from orch_inbox.processes import shell
from orch_inbox.runtime.context import Context
from orch_inbox.store import location
from orch_inbox.typing_lite import Mapping

_BEAT = 0.5  # seconds

Checks = Mapping[str, str | None]
"""Each command, with the task whose check it is, or None if it is the run's."""


class Failure:
    def __init__(self, command: str, status: int, output: str) -> None:
        self.command, self.status, self.output = command, status, output


class Checker:
    """The caller holds the lock that lets one process at a time check."""

    def __init__(self, ctx: Context, run: Run, spec: RunSpec) -> None:
        self._ctx, self._run, self._spec = ctx, run, spec
        root = location.folder_outside_the_checkout(ctx.files, ctx.caller.env)
        self._worktree = Worktree(run.workspace, os.path.join(root, "worktrees", run.run_id, "merged"), None)

    def first_failure(self, commit: str, checks: Checks) -> Failure | None:
        with self._worktree.lock():
            try:
                self._check_out(commit)
                for command, task in [(self._spec.get("setup"), None), *checks.items()]:
                    if command and (failure := self._attempt(command, task)):
                        return failure
                return None
            finally:
                if self._worktree.exists:
                    self._worktree.remove()
                os.unlink(lock_file(self._worktree.folder))

    def _check_out(self, commit: str) -> None:
        worktree, checkout = self._worktree, self._worktree.repository
        remote.obtain_large_files(checkout, self._spec.get("remote"), [commit])
        worktree.create(commit)
        submodules.fill(worktree.git, checkout.folder)
        local_files.include(checkout, worktree.folder, local_files.named_and_ignored(checkout))
        os.makedirs(worktree.folder + self._run.subfolder, exist_ok=True)

    def _attempt(self, command: str, task: str | None) -> Failure | None:
        def beat() -> float:
            self._ctx.connection.stop_if_cancelled()
            return _BEAT

        env = children.environment_of_the_run(self._ctx, self._run)
        env |= {"ORCH_PORT": str(threads.PORT_FOR_MERGING), "ORCH_TASK": task or ""}
        status, output = shell.run(command, self._worktree.folder + self._run.subfolder, env, beat, self._ctx.redact)
        return Failure(command, status, output) if status else None
