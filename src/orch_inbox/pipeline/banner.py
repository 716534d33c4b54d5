"""What a person at the terminal is told as the pipeline and each of its tasks begin."""

import time
from collections.abc import Mapping, Sequence

from orch_inbox.core.kinds import Tier
from orch_inbox.core.records import Thread
from orch_inbox.core.tables import tasks
from orch_inbox.pipeline import PHASES
from orch_inbox.pipeline.sources import Turn
from orch_inbox.runtime.context import Context
from orch_inbox.text import first_line


def replay(ctx: Context, turns: Sequence[Turn]) -> None:
    if (display := ctx.terminal.display).is_watched:
        display.banner("Interview (a replay)", "This conversation is a recording. Nobody is typing.")
        for turn in turns:
            time.sleep(turn.pause)
            display.say(turn.label, turn.heading, turn.text, is_user=turn.is_user)


def show(ctx: Context, thread: Thread, models: Mapping[Tier, str]) -> None:
    with ctx.read() as tx:
        spec = tasks.spec(tx, thread.task)
    phase, tier = spec.get("phase"), spec.get("tier", "default")
    number = f"Phase {PHASES.index(phase) + 1} of {len(PHASES)} · " if phase in PHASES else ""
    who = f"role {thread.assigned_to or 'anyone'} · tier {tier}" + (f" ({models[tier]})" if tier in models else "")
    what = spec.get("recovery", "") if thread.recovery else spec.get("body", "")
    ctx.terminal.display.banner(f"{number}{thread.title}{' (recovery)' * thread.recovery}", who, first_line(what, 200))
