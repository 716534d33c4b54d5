"""Plans, graphs and the pipeline."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from orch_inbox.cli.views import runs
from orch_inbox.cli.views.style import command, more, one_line, plain, state, table

if TYPE_CHECKING:
    from orch_inbox.commands.orch.graph import Graph, Node
    from orch_inbox.commands.orch.pipeline import Exported, Standing
    from orch_inbox.commands.orch.plan import Schema
    from orch_inbox.commands.orch.run import Created, Planned, PlannedTask


def created(data: Created | Planned) -> Iterable[RenderableType]:
    if data["dry_run"] is True:
        yield Text(
            f"The plan is sound: {data['count']} tasks in {data['stages']} stages. Nothing was created.", "green"
        )
        yield from _stages([(task, Text(task["task_id"])) for task in data["tasks"]])
        yield from [Text("And so on.", "dim")] * data.get("more", False)
    else:
        yield from runs.facts(data["run"], tasks=data["count"])


def graph(data: Graph) -> Iterable[RenderableType]:
    if data["mermaid"]:
        yield Text(data["mermaid"])
        return
    yield runs.heading(data["run"])
    width = max((len(task["task_id"]) for task in data["tasks"]), default=0)
    yield from _stages([(t, state(t["status"], f"{t['task_id']:{width}}  {t['status']}")) for t in data["tasks"]])
    yield from more(data, len(data["tasks"]))


def _stages(labelled: list[tuple[Node | PlannedTask, Text]]) -> Iterable[RenderableType]:
    """The tasks of one stage can run side by side."""
    width = max((len(label) for _, label in labelled), default=0)
    in_order = sorted(labelled, key=lambda pair: pair[0]["stage"])
    for position, (number, members) in enumerate(groupby(in_order, lambda pair: pair[0]["stage"])):
        stage = list(members)
        if position:
            yield Text("    ↓", "dim")
        for i, (task, label) in enumerate(stage):
            bracket = "─" if len(stage) == 1 else "┌" if i == 0 else "└" if i == len(stage) - 1 else "├"
            after = f"  ← {', '.join(task['after'][:6])}{', …' * (len(task['after']) > 6)}" if task["after"] else ""
            label.pad_right(width - len(label))
            yield Text.assemble((f"{number if i == 0 else '':>3} {bracket} ", "dim"), label, (after, "dim"))


def scoreboard(data: Standing) -> Iterable[RenderableType]:
    found = data["state"]
    yield Text.assemble(
        plain(found["projectName"], "bold"), "  ", runs.state_of(data["run"]), "  ", plain(found["workspace"], "dim")
    )
    rows = (
        (f"{number} {name}", state(phase["status"]), one_line(phase["artifact"]))
        for number, (name, phase) in enumerate(found["phases"].items(), 1)
    )
    yield table(("phase", "status", "result"), rows)
    for name, phase in found["phases"].items():
        yield from (Text.assemble((f"⚠ {name}: ", "yellow"), one_line(concern)) for concern in phase["concerns"])
    if not found["specConfirmed"]:
        yield Text("The spec is not confirmed yet.", "yellow")
    if data["run"]["status"] == "active":
        yield Text("Workers take it from here. To run them yourself:", "dim")
        yield command(f"orch pipeline start --run {found['sessionId']} --client claude")


def export(data: Exported) -> Iterable[RenderableType]:
    yield Text(data["plan"].rstrip())


def schema(data: Schema) -> Iterable[RenderableType]:
    yield Text(json.dumps(data["schema"], indent=2))
