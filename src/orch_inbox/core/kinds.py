"""The domain's words, other than statuses. mypy refuses any that is not listed here."""

from orch_inbox.typing_lite import Literal

Mode = Literal["analysis", "shared", "code"]
Tier = Literal["heavy", "default", "fast"]
OnFailure = Literal["stop", "skip"]

Origin = Literal["dispatch", "retry", "auto_retry", "recovery", "released"]
"""Why an attempt was opened."""

Outcome = Literal["done", "failed"]
Cause = Literal["no_changes", "unresolved", "outside_commit", "secret"]
"""Why a worker's work cannot be delivered."""

Reason = (
    Cause
    | Literal[
        "reported",
        "exit",
        "blocked",
        "no_report",
        "check_failed",
        "commit_failed",
        "prepare_failed",
        "time_limit",
        "stale",
        "released",
        "replaced",
        "skipped",
        "cancelled",
        "stalled",
        "denied",
        "not_landed",
    ]
)
"""Why an attempt ended other than done."""

Stage = Literal["preparing", "updating", "working", "verifying", "checking", "tidying", "saving", "in_review", "queued"]
"""What is to be done next for a claimed thread. Those after `working` are the steps of finishing it."""

Verdict = Literal["approve", "changes"]
LandingKind = Literal["result", "base", "revert"]

Source = Literal["worker", "status_line", "exit"]
"""Where a report comes from: a call of `inbox`, a client's last words, or the exit of a plain command."""

Keeper = Literal["worker", "loop", "nobody"]
"""Who keeps a thread's lease: the worker by its calls, a loop while it runs the command, or nobody between runs."""

Ending = Literal["exited", "cannot_start", "stopped", "stalled", "outage", "no_session"]
"""How one execution of a loop's command ended."""

MessageKind = Literal["note", "message", "progress", "answer", "returned", "reminder", "result", "late_result"]
Recipient = Literal["leader", "holder"]
QuestionKind = Literal["question", "gate", "clarify", "approval", "review", "budget"]
Audience = Literal["leader", "human", "reviewer"]
SaidState = Literal["working", "waiting", "blocked", "done"]
AgentState = SaidState | Literal["stale", "parked"]

EventType = Literal[
    "task_added",
    "task_ready",
    "task_dispatched",
    "task_claimed",
    "task_progress",
    "task_blocked",
    "task_resumed",
    "task_stale",
    "task_parked",
    "task_retried",
    "task_queued",
    "task_returned",
    "task_done",
    "task_failed",
    "task_skipped",
    "task_cancelled",
    "question_asked",
    "question_answered",
    "question_expired",
    "question_reopened",
    "question_withdrawn",
    "answer_refused",
    "run_created",
    "run_paused",
    "run_resumed",
    "base_taken_in",
    "run_done",
    "run_failed",
    "run_cancelled",
    "message",
]
Topic = EventType | Literal["message:leader", "question_answered:leader", "question_expired:leader"]
"""An event's type, marked if the event is addressed to the leader."""

Act = Literal[
    "question_answered",
    "answer_refused",
    "question_expired",
    "question_reopened",
    "question_forwarded",
    "retry_forced",
    "cancel_forced",
    "budget_granted",
    "gate_skipped",
    "gate_removed",
    "run_deleted",
]
"""What the audit trail records."""
