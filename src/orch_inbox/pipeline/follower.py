"""What follows from a change to a pipeline's tasks: the reviews' fallback, and the files that show the state."""

import fcntl
import json
import os
from itertools import pairwise

from orch_inbox import jsontext, pipeline
from orch_inbox.core.entities import tasks
from orch_inbox.core.lifecycle import planning, steering
from orch_inbox.core.records import Run
from orch_inbox.core.transaction import Follower
from orch_inbox.core.txn import Txn
from orch_inbox.errors import OrchError
from orch_inbox.installation import replace_file
from orch_inbox.pipeline import phases
from orch_inbox.store.base import Store
from orch_inbox.typing_lite import Data


class PipelineFollower(Follower):
    def before_commit(self, tx: Txn, run: Run) -> None:
        """If every reviewer was blocked side by side, try them again one after another."""
        settings, team = jsontext.loads(run.pipeline or ""), phases.reviewers(phases.members(tx, run)["review"])
        all_blocked = team and all(task.status == "skipped" and task.concerns != "[]" for task in team)
        if settings["review"] != "parallel" or not all_blocked or run.status == "cancelled":
            return
        tx.update(run, pipeline=jsontext.dumps(settings | {"review": "sequential", "fell_back": True}))
        for before, task in pairwise(team):
            after = [*tasks.spec(tx, task.id).get("after", ()), before.task_id]
            planning.edit(tx, run, task, {"after": after}, (), confirmed=False)
        note = "The reviews were all blocked when run side by side. They now run one at a time."
        steering.retry(tx, team[0], None, note, force=True, fresh=False)

    def after_commit(self, store: Store, run: Run) -> None:
        try:
            _write_files(store, run)
        except (OSError, OrchError):
            pass  # they are only views: the next change, or `pipeline state`, writes them again


def _write_files(store: Store, run: Run) -> None:
    """Reads under the folder's lock, so that the last writer always has the latest state."""
    folder = os.open(run.workspace, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        tx = Txn(store, store.begin(write=False), "system", "pipeline")
        try:
            run = tx.get(Run, run.run_id)
            state, team = phases.state(tx, run), phases.team(tx, run)
            _name_skipped_reviewers(tx, run, state["phases"]["review"])
        finally:
            store.rollback()
        for name, content in ((pipeline.STATE, with_commit(state)), (pipeline.TEAM_STATE, team)):
            if content:
                replace_file(os.path.join(run.workspace, name), (json.dumps(content, indent=2) + "\n").encode())
    finally:
        os.close(folder)


def with_commit(state: Data) -> Data:
    """Adds the deploy phase's commit. It runs git, so no transaction may be open."""
    if (deploy := state["phases"]["deploy"])["status"].startswith("done"):
        from orch_inbox.workspace.git import Git

        until = f"--before={deploy['completedAt'][:19]}Z"
        deploy["artifact"] = Git(state["workspace"], is_root=True).attempt("rev-list", "-1", until, "HEAD")[1] or None
    return state


def _name_skipped_reviewers(tx: Txn, run: Run, review: Data) -> None:
    """The consolidating agent is asked to, but a missing review must not hang on its diligence."""
    by_phase = phases.members(tx, run)
    skipped = [
        task.assigned_to or task.task_id for task in phases.reviewers(by_phase["review"]) if task.status == "skipped"
    ]
    path = os.path.join(run.workspace, review["artifact"] or "")
    if skipped and os.path.isfile(path) and not any(task.status == "done" for task in by_phase["deploy"]):
        line = f"\nSkipped, so not covered by this review: {', '.join(skipped)}.\n".encode()
        with open(path, "rb+") as file:
            if line not in file.read():
                file.write(line)
