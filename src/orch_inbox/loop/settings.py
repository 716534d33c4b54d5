"""What all the jobs of one loop have in common."""

from collections.abc import Sequence
from typing import NamedTuple

from orch_inbox.loop.runner import Runner


class Settings(NamedTuple):
    loop_id: str
    runner: Runner
    inbox: str
    idle_timeout: int
    allowed: Sequence[str]
