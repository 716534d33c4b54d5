"""Plans, graphs and the pipeline."""

import json
from collections.abc import Iterable
from itertools import groupby

from rich.console import RenderableType
from rich.text import Text

from orch_inbox.cli.views import runs
from orch_inbox.cli.views.style import command, more, one_line, plain, state, table
from orch_inbox.typing_lite import Data


def created(data: Data) -> Iterable[RenderableType]:
    if "dry_run" in data:
        yield Text(
            f"The plan is sound: {data['count']} tasks in {data['stages']} stages. Nothing was created.", "green"
        )
        yield from _stages(data["tasks"])
        yield from [Text("And so on.", "dim")] * data.get("more", False)
    else:
        yield from runs.one(data)
        yield from [Text.assemble(("tasks: ", "dim"), str(data.get("count")))] * ("count" in data)


def graph(data: Data) -> Iterable[RenderableType]:
    if "mermaid" in data:
        yield Text(data["mermaid"])
        return
    yield runs.heading(data["run"])
    yield from _stages(data["tasks"])
    yield from more(data, "tasks")


def _stages(tasks: list[Data]) -> Iterable[RenderableType]:
    """The tasks of one stage can run side by side."""
    width = max((len(task["task_id"]) for task in tasks), default=0)
    for number, (_, members) in enumerate(
        groupby(sorted(tasks, key=lambda task: task["stage"]), lambda task: task["stage"]), 1
    ):
        stage = list(members)
        if number > 1:
            yield Text("    ↓", "dim")
        for i, task in enumerate(stage):
            bracket = "─" if len(stage) == 1 else "┌" if i == 0 else "└" if i == len(stage) - 1 else "├"
            label = (
                state(task["status"], f"{task['task_id']:{width}}  {task['status']:10}")
                if "status" in task
                else Text(f"{task['task_id']:{width}}")
            )
            after = f"  ← {', '.join(task['after'][:6])}{', …' * (len(task['after']) > 6)}" if task["after"] else ""
            yield Text.assemble((f"{number if i == 0 else '':>3} {bracket} ", "dim"), label, (after, "dim"))


def scoreboard(data: Data) -> Iterable[RenderableType]:
    found = data["state"]
    yield Text.assemble(
        plain(found["projectName"], "bold"), "  ", state(data["run"]["status"]), "  ", plain(found["workspace"], "dim")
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


def export(data: Data) -> Iterable[RenderableType]:
    yield Text(data["plan"].rstrip())


def schema(data: Data) -> Iterable[RenderableType]:
    yield Text(json.dumps(data["schema"], indent=2))
