"""The options of the commands that run a loop."""

from orch_inbox import options
from orch_inbox.core.kinds import Tier
from orch_inbox.options import Option
from orch_inbox.typing_lite import Annotated, Sequence, get_args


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
LoopLease = Annotated[int, Option("DURATION", "How soon the loop's death is noticed. Default: 15s.", options.duration)]
