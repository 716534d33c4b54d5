"""The options of the commands that run a loop."""

from orch_inbox import options
from orch_inbox.core.kinds import Tier
from orch_inbox.core.specs import CheckTimeout
from orch_inbox.options import Option
from orch_inbox.typing_lite import Annotated, Sequence, TypedDict, get_args


def _tier_and_model(value: str) -> tuple[str, str]:
    tier, model = options.assignment(value)
    return options.one_of(get_args(Tier))(tier), options.word(model)


Words = Annotated[
    Sequence[str],
    Option("-- COMMAND...", "The command to run; with --client, more arguments for it.", many=True, positional=True),
]
Models = Annotated[
    Sequence[tuple[Tier, str]], Option("TIER=MODEL", "The model for tasks of a tier.", _tier_and_model, many=True)
]
IdleTimeout = Annotated[
    int,
    Option(
        "DURATION", "Stop a client that is silent this long, or 4 times that in a tool. Default: 15m.", options.duration
    ),
]
Allowed = Annotated[
    Sequence[str],
    Option("PATTERN", "Let a client with no sandbox run such commands, as in 'npm *'.", options.word, many=True),
]
KeepGoing = Annotated[bool, options.switch("Go on although five attempts in a row have exited with an error.")]
LoopLease = Annotated[int, Option("DURATION", "How soon the loop's death is noticed. Default: 15s.", options.duration)]


class Tuning(TypedDict, total=False):
    lease: LoopLease
    idle_timeout: IdleTimeout
    check_timeout: CheckTimeout
    allow: Allowed
    keep_going: KeepGoing
