"""What a leader says about a task. One declaration serves `task add`, `task edit` and plan files."""

from orch_inbox import options
from orch_inbox.core import kinds
from orch_inbox.options import Option, long_text, switch
from orch_inbox.typing_lite import Annotated, Sequence, TypedDict, cast, get_args

Assignee = Annotated[str, Option("NAME", "The agent or role that may claim it. Default: anyone.", options.name)]
Mode = Annotated[
    kinds.Mode,
    Option(
        "MODE",
        "analysis: change no code. shared: edit the workspace in place. code: a git worktree of its own."
        " Default: analysis, or code in a landing run.",
        choices=get_args(kinds.Mode),
    ),
]
CheckTimeout = Annotated[
    int, Option("DURATION", "Stop and fail a check or set-up that takes longer. Default: 30m.", options.duration)
]
MaxCost = Annotated[
    float, Option("DOLLARS", "Pause at this cost, and ask a person for as much again.", options.dollars)
]
MaxTokens = Annotated[int, Option("N", "The same for tokens, cached ones included.", options.whole_number(1, 2**53))]
Reviewer = Annotated[
    str, Option("WHO", "Who must approve a result before it counts: human, leader, a role, or none.", options.reviewer)
]


class TaskSpec(TypedDict, total=False):
    title: Annotated[str, Option("TEXT", "One line for lists. Default: the body's first line.")]
    body: Annotated[str, long_text("What to do, for a worker with no other context.")]
    after: Annotated[Sequence[str], Option("TASK", "A task that must finish first.", options.name, many=True)]
    to: Assignee
    execution_mode: Mode
    priority: Annotated[int, Option("N", "Higher is claimed first. Default: 0.", options.whole_number(-(2**31)))]
    max_attempts: Annotated[
        int, Option("N", "Retry a failed or stale attempt until there were N. Default: 1.", options.whole_number(1))
    ]
    time_limit: Annotated[
        int, Option("DURATION", "Fail an attempt that runs longer, time spent blocked aside.", options.duration)
    ]
    checks: Annotated[
        Sequence[str], Option("COMMAND", "Must exit 0 before the task is done.", options.word, flag="check", many=True)
    ]
    check_timeout: CheckTimeout
    outputs: Annotated[
        Sequence[str], Option("PATH", "Must exist before the task is done.", options.word, flag="output", many=True)
    ]
    review: Reviewer
    gate: Annotated[str, Option("PROMPT", "A person must approve this before the task starts.")]
    clarify: Annotated[str, Option("PROMPT", "A person must answer this first; the answer goes into the brief.")]
    recovery: Annotated[str, long_text("The instruction for one more attempt, after the last has failed.")]
    recovery_to: Annotated[str, Option("NAME", "Who gets the recovery. Default: the same assignee.", options.name)]
    recovery_command: Annotated[str, Option("COMMAND", "Run this as the recovery, in place of an agent.", options.word)]
    on_failure: Annotated[
        kinds.OnFailure,
        Option(
            "ACTION", "When all attempts fail: stop (default), or skip and go on.", choices=get_args(kinds.OnFailure)
        ),
    ]
    tier: Annotated[
        kinds.Tier,
        Option("TIER", "heavy, default or fast: `inbox work` can map it to a model.", choices=get_args(kinds.Tier)),
    ]
    phase: Annotated[str, Option("NAME", "The phase of the run that it belongs to.", options.name)]
    team: Annotated[
        str,
        Option("NAME", "If all tasks of this team fail and are skipped, they are tried again in turn.", options.name),
    ]
    confirmation: Annotated[
        str, Option("WORD", "A person must answer this to one of its questions before it is done.", options.filled)
    ]
    decide_alone: Annotated[bool, switch("Its brief says to ask nothing.")]
    dispatch: Annotated[bool, switch("Send it out as soon as it is ready, now or later.")]


_DEFAULTS = {"execution_mode": "analysis", "priority": 0, "max_attempts": 1, "on_failure": "stop", "tier": "default"}


def normal(spec: TaskSpec) -> TaskSpec:
    """Without what says nothing, so that two specs that mean the same are equal."""
    kept = {key: value for key, value in spec.items() if value and value != _DEFAULTS.get(key)}
    if "after" in kept:
        kept["after"] = sorted(set(spec["after"]))
    return cast(TaskSpec, kept)


def with_default_mode(spec: TaskSpec, *, lands: bool) -> TaskSpec:
    return {"execution_mode": "code", **spec} if lands else spec


def contradiction(spec: TaskSpec) -> str | None:
    if spec.get("recovery") and spec.get("recovery_command"):
        return "give a recovery or a recovery command, not both"
    if spec.get("recovery_to") and not spec.get("recovery"):
        return "a recovery's assignee is given, but no recovery"
    return None


class RunSpec(TypedDict, total=False):
    goal: str
    context: str
    opening: str
    excerpt: str
    phases: Sequence[str]
    workspace: str  # as it was asked for; the run's row has the folder that came of it
    base: str
    setup: str
    checks: Sequence[str]
    check_timeout: int
    max_cost: float
    max_tokens: int
    land: bool
    review: str
    remote: str
    plan: str  # a digest, to know a repeated `run create --plan`
