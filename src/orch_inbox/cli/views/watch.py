"""The screen of `orch watch`, and its lines when piped."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.text import Text

from orch_inbox.cli.views import runs
from orch_inbox.cli.views.style import COLOURS, local_time, one_line, plain, state
from orch_inbox.clock import span

if TYPE_CHECKING:
    from orch_inbox.core.reports.frame import Frame
    from orch_inbox.core.views import EventView, TaskView

_EVENTS, _QUESTIONS = 5, 4


def screen(frame: Frame | None, width: int, height: int) -> Text:
    lines = list(_lines(frame, height)) if frame else [Text("There is no run yet.", "dim")]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return Text("\n").join(lines[:height])


def _lines(frame: Frame, height: int) -> Iterable[Text]:
    asked = [
        Text.assemble(
            state("question", f"{q['question_id'][:12]} to the {q['to']}"),
            " ",
            plain(q["about"], "bold"),
            "  ",
            one_line(q["prompt"]),
        )
        for q in frame["questions"][:_QUESTIONS]
    ]
    if asked:
        asked = [Text(""), *asked, Text("  `orch question answer` takes the oldest.", "dim")]
    happened = [Text(""), *map(event_line, frame["events"][-_EVENTS:])]
    steps, on_their_way = runs.steps(frame), list(runs.on_their_way(frame))
    room, total = max(1, height - 4 - len(on_their_way) - len(asked) - len(happened)), sum(frame["counts"].values())
    tasks = frame["tasks"][: room - (total > room)]
    yield runs.heading(frame["run"])
    yield runs.progress(frame["counts"], 16)
    yield from on_their_way
    yield from asked
    yield Text("")
    name, who = (
        min(20, max((len(text) for text in texts), default=0))
        for texts in ([t["task_id"] for t in tasks], map(_holder, tasks))
    )
    live = {attempt["task_id"]: attempt for attempt in frame["live"]}
    for task in tasks:
        age = span(task["age"] * 1000) if task["age"] >= 5 else "now"
        columns = (
            state(status := runs.step_or_status(task, steps), f"{status:10}"),
            f" {task['task_id'][:name]:{name}}  {_holder(task)[:who]:{who}} ",
            (f"{age:>6}  ", "dim"),
        )
        is_told = (attempt := live.get(task["task_id"])) and attempt["activity_seconds"] is not None
        yield Text.assemble(
            *columns, runs.doing(attempt) if attempt and is_told else one_line(task["summary"] or task["title"])
        )
    if total > len(tasks):
        yield Text(f"  and {total - len(tasks):,} more", "dim")
    yield from happened


def _holder(task: TaskView) -> str:
    return str(task["claimed_by"] or "")


def event_line(event: EventView) -> Text:
    kind = Text(f"{event['type']:17}", COLOURS.get(event["type"].partition("_")[2], ""))
    return Text.assemble(
        (f"{local_time(event['at'])} ", "dim"),
        kind,
        " ",
        event["task_id"] or event["run_id"] or "",
        (f" by {event['actor']}  ", "dim"),
        one_line(event["summary"]),
    )


def once(frame: Frame) -> Iterable[Text]:
    yield screen(frame, 80, 24)
