"""Every status, and where each may go next. All changes of status are checked against these tables."""

Transitions = dict[str, tuple[str, ...]]

RUN: Transitions = {
    "active": ("done", "failed", "cancelled"),
    "done": ("active",),
    "failed": ("active", "done", "cancelled"),
    "cancelled": (),
}

TASK: Transitions = {
    "waiting": ("ready", "blocked", "skipped", "cancelled"),
    "ready": ("dispatched", "waiting", "skipped", "cancelled"),
    "dispatched": ("running", "dispatched", "waiting", "skipped", "cancelled"),
    "running": ("done", "failed", "blocked", "stale", "dispatched", "waiting", "skipped", "cancelled"),
    "blocked": ("running", "parked", "failed", "dispatched", "waiting", "skipped", "cancelled"),
    "parked": ("blocked", "failed", "dispatched", "waiting", "skipped", "cancelled"),
    "stale": ("running", "failed", "dispatched", "waiting", "skipped", "cancelled"),
    "failed": ("dispatched", "waiting", "skipped", "cancelled"),
    "done": ("dispatched", "waiting"),
    "skipped": ("dispatched", "waiting"),
    "cancelled": (),
}

THREAD: Transitions = {
    "pending": ("claimed", "cancelled"),
    "claimed": ("blocked", "done", "failed", "cancelled"),
    "blocked": ("answered", "failed", "cancelled"),
    "answered": ("claimed", "failed", "cancelled"),
    "done": (),
    "failed": (),
    "cancelled": (),
}

QUESTION: Transitions = {
    "open": ("answered", "expired", "withdrawn"),
    "expired": ("open", "withdrawn"),
    "answered": (),
    "withdrawn": (),
}

RELEASING = ("done", "skipped")
"""A task in one of these lets its dependents start."""
FINISHED = (*RELEASING, "cancelled")
MOVING = ("ready", "dispatched", "running", "blocked", "parked", "stale")
"""A run is active while it has a task in one of these."""
BY_PROGRESS = (*FINISHED, "failed", "stale", "parked", "blocked", "running", "dispatched", "ready", "waiting")
