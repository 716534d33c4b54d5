"""The files in the workspace that show the pipeline's state. They are views: nothing reads them back."""

import fcntl
import json
import os

from orch_inbox import pipeline
from orch_inbox.core.records import Run
from orch_inbox.core.transaction import Transaction
from orch_inbox.installation import replace_file
from orch_inbox.pipeline.state import Progress, State
from orch_inbox.store.base import Store


def refresh(store: Store, run: Run) -> State:
    """Derive the state, and write its files if the workspace can be written to."""
    try:
        folder = os.open(run.workspace, os.O_RDONLY)
    except OSError:
        return _look(store, run).state
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # so that the last writer always has the latest state
        progress = _look(store, run)
        try:
            _write(run.workspace, progress)
        except OSError:
            pass  # the next change writes them again
        return progress.state
    finally:
        os.close(folder)


def _look(store: Store, run: Run) -> Progress:
    tx = Transaction(store, store.begin(write=False), "system", "pipeline")
    try:
        progress = Progress(tx, tx.get(Run, run.run_id))
    finally:
        store.rollback()
    if progress.is_committed and (until := (deploy := progress.state["phases"]["deploy"])["completedAt"]):
        from orch_inbox.git.program import Git

        latest = Git(run.workspace, is_root=True).attempt("rev-list", "-1", f"--before={until[:19]}Z", "HEAD")
        deploy["artifact"] = latest[1] or None
    return progress


def _write(workspace: str, progress: Progress) -> None:
    # The consolidating agent is asked to name skipped reviews, but that must not hang on its diligence.
    review = os.path.join(workspace, progress.state["phases"]["review"]["artifact"] or "")
    if progress.skipped_reviewers and os.path.isfile(review) and not progress.is_committed:
        line = f"\nSkipped, so not covered by this review: {', '.join(progress.skipped_reviewers)}.\n".encode()
        with open(review, "rb+") as file:
            if line not in file.read():
                file.write(line)
    for name, content in ((pipeline.STATE, progress.state), (pipeline.TEAM_STATE, progress.team)):
        if content:
            replace_file(os.path.join(workspace, name), (json.dumps(content, indent=2) + "\n").encode())
