"""Landing runs, as tests look at them."""

import re

from support.code import Run, changes
from support.shell import git

RESULT = "orch/s/result"
CLASH = "! { test -e left && test -e right; }"
"""A check that two tasks each pass, and fail together."""


class Landing(Run):
    def __init__(self, cli, repo, *flags, check=None):
        """Each run of `check` in the queue is counted."""
        self.repo, self._tally = repo, repo.parent / "checks"
        self._tally.touch()
        counted = f'[ -n "$ORCH_THREAD" ] || echo >> "{self._tally}"; {check}'
        super().__init__(cli, "--land", *flags, *(["--check", counted] if check else []))

    @property
    def checks_run(self):
        return len(self._tally.read_text())

    def hand_in(self, attempt, files=()):
        attempt.write(dict(files))
        reply = self.cli(attempt.done_line, "--timeout", "0")
        assert reply["handed_in"] and reply["task"]["status"] == "running", reply
        return attempt

    def queue_up(self, **files_of):
        """Start all of these tasks, and then hand each in."""
        attempts = [self.start(task) for task in files_of]
        return [self.hand_in(attempt, files) for attempt, files in zip(attempts, files_of.values(), strict=True)]

    def status(self):
        return self.orch("status --limit 0")

    def states(self):
        return {task["task_id"]: task["status"] for task in self.status()["tasks"]}

    def attention(self):
        return [item["kind"] for item in self.status()["attention"]]

    def landed(self, branch=RESULT):
        """The tasks that have a commit on the branch, oldest first."""
        return re.findall(
            r"(?m)^Orch-Task: (.+)$", git(self.repo, "log", "--reverse", "--format=%B", "--first-parent", branch)
        )

    def result(self):
        return changes(self.repo, RESULT)
