"""The pipeline's state, derived from its tasks."""

import os

from orch_inbox import jsontext, pipeline
from orch_inbox.clock import iso
from orch_inbox.core import states
from orch_inbox.core.entities import questions, tasks, threads
from orch_inbox.core.records import HUMAN, Run, Task, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.typing_lite import Data

PHASES = ("plan", "architect", "implement", "review", "e2e", "doc", "deploy")
INTERVIEW = "interview"
CONFIRMED = "confirmed"


def phase_of(task_id: str) -> str:
    return task_id.partition("-")[0]


def members(tx: Txn, run: Run) -> dict[str, list[Task]]:
    found: dict[str, list[Task]] = {name: [] for name in (INTERVIEW, *PHASES)}
    for task in tx.all(Task, "run_id = ? ORDER BY id", run.run_id):
        found.get(phase_of(task.task_id), []).append(task)
    return found


def reviewers(review_tasks: list[Task]) -> list[Task]:
    return [task for task in review_tasks if task.task_id != "review"]


def is_confirmation(answer: str) -> bool:
    return answer.strip(" \t\r\n.!`'\"").casefold() == CONFIRMED


def may_finish(tx: Txn, thread: Thread) -> bool:
    """The interview ends only on the person's word."""
    if thread.task_id != INTERVIEW:
        return True
    answers = [q.answer for q in questions.of_task(tx, thread.task) if q.answer and q.audience == HUMAN]
    return any(is_confirmation(str(jsontext.loads(answer))) for answer in answers)


def state(tx: Txn, run: Run) -> Data:
    settings, by_phase = jsontext.loads(run.pipeline or ""), members(tx, run)
    phases = {name: _phase(tx, name, by_phase[name]) for name in PHASES}
    if settings.get("fell_back"):
        phases["review"]["concerns"].append("The reviewers were all blocked side by side, and were tried in turn.")
        phases["review"]["status"] += "_with_concerns" * (phases["review"]["status"] == "done")
    if reviewers(by_phase["review"]):
        phases["review"]["teamMode"] = settings["review"] == "parallel"
    return {
        "projectName": settings["name"],
        "projectSlug": settings["slug"],
        "specConfirmed": all(task.status == "done" for task in by_phase[INTERVIEW]),
        "specPath": os.path.join(run.workspace, pipeline.SPEC),
        "workspace": run.workspace,
        "sessionId": run.run_id,
        "startedAt": iso(run.created_at),
        "completedAt": iso(run.ended_at) if run.status == "done" else None,
        "teamModeActive": phases["review"]["teamMode"] and (team(tx, run) or {}).get("status") == "assembling",
        "phases": phases,
    }


def team(tx: Txn, run: Run) -> Data | None:
    """The parallel review's team, once it has been called together."""
    settings, team_tasks = jsontext.loads(run.pipeline or ""), reviewers(members(tx, run)["review"])
    called = [thread.created_at for task in team_tasks for thread in threads.of_task(tx, task.id)]
    if not called or not (settings["review"] == "parallel" or settings.get("fell_back")):
        return None
    over = settings.get("fell_back") or all(task.status in states.FINISHED for task in team_tasks)
    return {"team": "review-team", "status": "complete" if over else "assembling", "assembledAt": iso(min(called))}


def _phase(tx: Txn, name: str, phase_tasks: list[Task]) -> Data:
    started = [t.claimed_at for task in phase_tasks for t in threads.of_task(tx, task.id) if t.claimed_at]
    concerns = [
        concern if task.task_id == name else f"{task.assigned_to or task.task_id}: {concern}"
        for task in phase_tasks
        for concern in jsontext.loads(task.concerns)
        or [f"It was {task.status}."] * (task.status in ("skipped", "cancelled"))
    ]
    status = _status(phase_tasks, concerns, started=bool(started))
    main = next((task for task in phase_tasks if task.task_id == name), None)
    outputs = tasks.spec(tx, main.id).get("outputs", ()) if main and main.status == "done" else ()
    over = status in ("done", "done_with_concerns", "skipped")
    return {
        "status": status,
        "startedAt": iso(min(started, default=None)),
        "completedAt": iso(max((task.changed_at for task in phase_tasks), default=None)) if over else None,
        "artifact": next(iter(outputs), None),
        "agentUsed": ", ".join(dict.fromkeys(task.assigned_to or task.claimed_by or "anyone" for task in phase_tasks))
        if started
        else None,
        "teamMode": False,
        "concerns": concerns,
    }


def _status(phase_tasks: list[Task], concerns: list[str], *, started: bool) -> str:
    found = {task.status for task in phase_tasks}
    if found & {"failed", "stale", "parked", "blocked"}:
        return "blocked"
    if not found <= {*states.FINISHED}:
        return "in_progress" if started and found != {"waiting"} else "pending"
    if not any(task.status == "done" for task in reviewers(phase_tasks) or phase_tasks):
        return "skipped"
    return "done_with_concerns" if concerns else "done"
