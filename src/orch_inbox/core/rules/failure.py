"""What follows when an attempt does not succeed."""

from orch_inbox.core.kinds import Reason
from orch_inbox.core.records import Run, Task, Thread
from orch_inbox.core.rules import progress
from orch_inbox.core.tables import runs, tasks, threads
from orch_inbox.core.tables.queue import RECOVERY_RUNNER
from orch_inbox.core.transaction import Transaction
from orch_inbox.text import clip

MAX_UNPREPARED = 3


def fail_attempt(tx: Transaction, thread: Thread, reason: Reason, summary: str) -> None:
    task = tx.get(Task, thread.task)
    progress.withdraw_questions(tx, [task])
    threads.finish(tx, [thread], "failed", reason, clip(summary))
    go_on(tx, task, summary)


def fail_to_prepare(tx: Transaction, thread: Thread, why: str) -> None:
    """If that happens again and again, the cause is not the tasks', and would fail them all."""
    run = tx.get(Run, thread.run_id)
    run.unprepared += 1
    tx.save(run)
    if run.unprepared >= MAX_UNPREPARED and not run.paused:
        runs.pause(tx, run, f"{run.unprepared} folders in a row could not be prepared. {why.partition(': ')[2]}")
    fail_attempt(tx, thread, "prepare_failed", why)


def has_fallback(task: Task) -> bool:
    return bool(task.retries_left or task.recovery_left or task.on_failure == "skip")


def go_on(tx: Transaction, task: Task, summary: str) -> None:
    """Retry the task by itself, else start its recovery, else do what its `on_failure` says."""
    if task.retries_left:
        task.retries_left -= 1
        tasks.announce(tx, task, "task_retried", summary)
        progress.open_attempts(tx, [task], "auto_retry")
    elif task.recovery_left:
        spec = tasks.spec(tx, task.id)
        to = RECOVERY_RUNNER if spec.get("recovery_command") else spec.get("recovery_to")
        task.recovery_left = 0
        tasks.announce(tx, task, "task_retried", summary)
        progress.open_attempts(tx, [task], "recovery", to=to, recovery=True)
    elif task.on_failure == "skip":
        _give_up(tx, task, summary)
    else:
        task.summary = clip(summary)
        tasks.move(tx, task, "failed", "task_failed", summary)


def _give_up(tx: Transaction, task: Task, summary: str) -> None:
    task.gave_up = 1
    progress.finish(tx, task, "skipped", summary, [f"Skipped after it failed: {clip(summary, 300)}"])
    if task.team and not task.in_turn and tasks.whole_team_gave_up(tx, task.run_id, task.team):
        from orch_inbox.core.rules import teams

        teams.try_in_turn(tx, task.run_id, task.team)
    progress.release_dependents(tx, task)


def hand_back(tx: Transaction, thread: Thread, why: str, *, died: bool) -> None:
    """Replace an attempt whose loop stopped or died. The task was not at fault, so nothing is used up."""
    task = tx.get(Task, thread.task)
    progress.stop_work(tx, [task], "released", why)
    task.deaths += died
    task.fresh_due = int(bool(thread.fresh and not thread.start_commit))
    tasks.announce(tx, task, "task_retried", why)
    progress.open_attempts(tx, [task], "released", to=thread.assigned_to, recovery=bool(thread.recovery))
