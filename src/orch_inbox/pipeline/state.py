"""The pipeline's state, derived from its tasks."""

import os

from orch_inbox import jsontext
from orch_inbox.clock import iso
from orch_inbox.core import states
from orch_inbox.core.records import Run, Task
from orch_inbox.core.reports import phases
from orch_inbox.core.tables import tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.pipeline import INTERVIEW, PHASES, SPEC
from orch_inbox.typing_lite import Literal, TypedDict, cast

Review = Literal["parallel", "sequential"]


class Settings(TypedDict):
    name: str
    slug: str
    review: Review
    source: str  # a digest of the idea or the spec


class Phase(TypedDict):
    status: phases.Ending | Literal["pending", "in_progress", "blocked"]
    startedAt: str | None
    completedAt: str | None
    artifact: str | None
    agentUsed: str | None
    teamMode: bool
    concerns: list[str]


class State(TypedDict):
    projectName: str
    projectSlug: str
    specConfirmed: bool
    specPath: str
    workspace: str
    sessionId: str
    startedAt: str
    completedAt: str | None
    teamModeActive: bool
    phases: dict[str, Phase]


class Team(TypedDict):
    team: str
    status: Literal["assembling", "complete"]
    assembledAt: str


class Progress:
    """How far a pipeline has come, at one moment."""

    def __init__(self, tx: Transaction, run: Run) -> None:
        given, members = settings(run), phases.members(tx, run.run_id, (INTERVIEW, *PHASES))
        reviewers = [task for task in members["review"] if task.team]
        by_phase = {name: _phase(tx, members[name]) for name in PHASES}
        in_turn = any(task.in_turn for task in reviewers)
        if in_turn:
            by_phase["review"]["concerns"].append(
                "The reviewers were all blocked side by side, and were tried in turn."
            )
        by_phase["review"]["teamMode"] = bool(reviewers) and given["review"] == "parallel" and not in_turn
        self.team = _team(tx, reviewers, in_turn=in_turn) if given["review"] == "parallel" else None
        self.skipped_reviewers = [task.assigned_to or task.task_id for task in reviewers if task.status == "skipped"]
        self.is_committed = any(task.status == "done" for task in members["deploy"])
        self.state: State = {
            "projectName": given["name"],
            "projectSlug": given["slug"],
            "specConfirmed": all(task.status == "done" for task in members[INTERVIEW]),
            "specPath": os.path.join(run.workspace, SPEC),
            "workspace": run.workspace,
            "sessionId": run.run_id,
            "startedAt": iso(run.created_at),
            "completedAt": iso(run.ended_at) if run.ended_at and run.status == "done" else None,
            "teamModeActive": self.team is not None and self.team["status"] == "assembling",
            "phases": by_phase,
        }


def settings(run: Run) -> Settings:
    return cast(Settings, jsontext.loads(run.pipeline or ""))


def _team(tx: Transaction, reviewers: list[Task], *, in_turn: bool) -> Team | None:
    """The parallel review's team, once it has been called together."""
    if not (called := [thread.created_at for task in reviewers for thread in threads.of_task(tx, task.id)]):
        return None
    over = in_turn or all(task.has_status(*states.FINISHED) for task in reviewers)
    return {"team": "review-team", "status": "complete" if over else "assembling", "assembledAt": iso(min(called))}


def _phase(tx: Transaction, members: list[Task]) -> Phase:
    started = [thread.claimed_at for task in members for thread in threads.of_task(tx, task.id) if thread.claimed_at]
    main = next((task for task in members if not task.team), None)
    outputs = tasks.spec(tx, main.id).get("outputs", ()) if main and main.status == "done" else ()
    agents = ", ".join(dict.fromkeys(task.assigned_to or task.claimed_by or "anyone" for task in members))
    phase: Phase = {
        "status": "pending",
        "startedAt": iso(min(started)) if started else None,
        "completedAt": None,
        "artifact": next(iter(outputs), None),
        "agentUsed": agents if started else None,
        "teamMode": False,
        "concerns": [
            concern if task is main else f"{task.assigned_to or task.task_id}: {concern}"
            for task in members
            for concern in task.concern_list() or [f"It was {task.status}."] * task.has_status("skipped", "cancelled")
        ],
    }
    if ending := phases.ending(members):
        phase["status"] = ending
        phase["completedAt"] = iso(max(task.changed_at for task in members)) if members else None
    elif any(task.has_status("failed", "stale", "parked", "blocked") for task in members):
        phase["status"] = "blocked"
    elif started and any(task.status != "waiting" for task in members):
        phase["status"] = "in_progress"
    return phase
