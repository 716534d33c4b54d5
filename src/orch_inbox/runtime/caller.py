"""Who is making a call."""

from orch_inbox.core.kinds import Keeper
from orch_inbox.core.records import LEADER
from orch_inbox.typing_lite import Mapping


class Caller:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env
        self.actor = LEADER
        self.via = "cli"
        self.keeper: Keeper = "worker"  # what it is to the threads that it claims
        self.checkout: str | None = None  # its own, on another machine than the run's

    @property
    def person(self) -> str:
        return self.env.get("USER") or self.env.get("LOGNAME") or "human"

    def copy(self) -> "Caller":
        other = Caller(self.env)
        vars(other).update(vars(self))
        return other
