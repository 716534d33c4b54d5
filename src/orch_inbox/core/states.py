"""Every status, and where each may go next. All changes of status are checked against these tables."""

from orch_inbox.typing_lite import Literal

RunStatus = Literal["active", "done", "failed", "cancelled"]
TaskStatus = Literal[
    "waiting", "ready", "dispatched", "running", "blocked", "parked", "stale", "failed", "done", "skipped", "cancelled"
]
ThreadStatus = Literal["pending", "claimed", "blocked", "answered", "done", "failed", "cancelled"]
QuestionStatus = Literal["open", "expired", "answered", "withdrawn"]
LandingStatus = Literal["waiting", "checking", "held", "decided", "landed", "returned", "withdrawn", "reverted"]

RUN: dict[RunStatus, tuple[RunStatus, ...]] = {
    "active": ("done", "failed", "cancelled"),
    "done": ("active", "cancelled"),
    "failed": ("active", "done", "cancelled"),
    "cancelled": (),
}

TASK: dict[TaskStatus, tuple[TaskStatus, ...]] = {
    "waiting": ("ready", "blocked", "skipped", "cancelled"),
    "ready": ("dispatched", "waiting", "skipped", "cancelled"),
    "dispatched": ("running", "dispatched", "waiting", "skipped", "cancelled"),
    "running": ("done", "failed", "blocked", "stale", "dispatched", "waiting", "skipped", "cancelled"),
    "blocked": ("running", "parked", "failed", "dispatched", "waiting", "skipped", "cancelled"),
    "parked": ("blocked", "running", "failed", "dispatched", "waiting", "skipped", "cancelled"),
    "stale": ("running", "failed", "dispatched", "waiting", "skipped", "cancelled"),
    "failed": ("dispatched", "waiting", "skipped", "cancelled"),
    "done": ("dispatched", "waiting", "cancelled"),
    "skipped": ("dispatched", "waiting", "cancelled"),
    "cancelled": (),
}

THREAD: dict[ThreadStatus, tuple[ThreadStatus, ...]] = {
    "pending": ("claimed", "cancelled"),
    "claimed": ("blocked", "answered", "done", "failed", "cancelled"),
    "blocked": ("answered", "claimed", "failed", "cancelled"),
    "answered": ("claimed", "failed", "cancelled"),
    "done": (),
    "failed": (),
    "cancelled": (),
}

QUESTION: dict[QuestionStatus, tuple[QuestionStatus, ...]] = {
    "open": ("answered", "expired", "withdrawn"),
    "expired": ("open", "withdrawn"),
    "answered": (),
    "withdrawn": (),
}

LANDING: dict[LandingStatus, tuple[LandingStatus, ...]] = {
    "waiting": ("checking", "withdrawn"),
    "checking": ("decided", "returned", "held", "waiting", "withdrawn"),
    "held": ("waiting", "withdrawn"),  # the tip fails by itself, and this does not mend it
    "decided": ("landed", "waiting"),
    "landed": ("reverted",),
    "returned": ("waiting",),
    "withdrawn": ("waiting",),
    "reverted": (),
}

RELEASING: tuple[TaskStatus, ...] = ("done", "skipped")
"""A task in one of these lets its dependents start."""
FINISHED: tuple[TaskStatus, ...] = (*RELEASING, "cancelled")
MOVING: tuple[TaskStatus, ...] = ("ready", "dispatched", "running", "blocked", "parked", "stale")
"""A run is active while it has a task in one of these."""
BY_PROGRESS: tuple[TaskStatus, ...] = (
    *FINISHED,
    "failed",
    "stale",
    "parked",
    "blocked",
    "running",
    "dispatched",
    "ready",
    "waiting",
)
