"""Runs, their tasks and their events."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from rich.console import RenderableType
from rich.text import Text

from orch_inbox.cli.views.style import COLOURS, command, local_time, more, one_line, plain, state, table
from orch_inbox.clock import span
from orch_inbox.core.reports import wording
from orch_inbox.core.states import BY_PROGRESS

if TYPE_CHECKING:
    from orch_inbox.commands.orch.cancel import Cancelled
    from orch_inbox.commands.orch.dispatch import Dispatched
    from orch_inbox.commands.orch.events import Events
    from orch_inbox.commands.orch.reconcile import Changes
    from orch_inbox.commands.orch.retry import Retried, RetriedAll
    from orch_inbox.commands.orch.run import Deleted, OneRun, Runs
    from orch_inbox.commands.orch.status import Status
    from orch_inbox.commands.orch.task import OneTask
    from orch_inbox.commands.orch.wait import Happened
    from orch_inbox.core import views
    from orch_inbox.core.reports.attention import Overview
    from orch_inbox.core.reports.live import LiveAttempt
    from orch_inbox.core.states import TaskStatus
    from orch_inbox.core.views import RunView, TaskView

_STEPS = {
    "in review": "In review:",
    "to land": "Waiting to land:",
    "checking": "Being checked:",
    "returned": "Sent back:",
}


def heading(run: RunView) -> Text:
    return Text.assemble(plain(run["run_id"], "bold"), "  ", state_of(run), "  ", one_line(run["goal"][:200]))


def state_of(run: RunView) -> Text:
    words = wording.status(run)
    return state("done_with_concerns" if "without" in run else words, words)


def doing(attempt: LiveAttempt) -> Text:
    """For how long it has been at work, what that has cost, and what it is doing now."""
    usage, since = attempt["usage"], attempt["activity_seconds"]
    cost = wording.cost(usage) if usage["cost_usd"] is not None else wording.tokens(usage)
    spent = span(usage["seconds"] * 1000) + f", {cost}" * (cost != "unknown")
    lasting = f"for {span(since * 1000)}: " if since and attempt["activity"] else ""
    return Text.assemble(
        (f"{spent}  {lasting}", "dim"), one_line(attempt["activity"]), no_wrap=True, overflow="ellipsis"
    )


def steps(data: Overview) -> dict[str, str]:
    """For each task that is past its worker's `done` and not yet done, where it is."""
    found = dict.fromkeys(data.get("in_review", ()), "in review")
    if landing := data.get("landing"):
        found |= dict.fromkeys(landing["waiting"], "to land") | dict.fromkeys(landing["checking"], "checking")
        found |= dict.fromkeys(landing["returned"], "returned")
    return found


def on_their_way(data: Overview) -> Iterable[Text]:
    found = steps(data)
    for step, label in _STEPS.items():
        if names := [name for name, its in found.items() if its == step]:
            yield Text.assemble(state(step, label), " ", one_line(", ".join(names)))


def step_or_status(task: TaskView, found: dict[str, str]) -> str:
    return found.get(task["task_id"], task["status"]) if task["status"] in ("running", "blocked") else task["status"]


def progress(counts: dict[TaskStatus, int], width: int = 30) -> Text:
    present = [(status, counts[status]) for status in BY_PROGRESS if counts.get(status)]
    total, so_far, bar = sum(counts.values()), 0, Text()
    for status, count in present:
        so_far += count
        bar.append("━" * (round(width * so_far / total) - len(bar)), COLOURS[status])
    words = Text(", ").join(Text(f"{count} {status}", COLOURS[status]) for status, count in present)
    return Text.assemble(bar, "  ", words) if present else Text("No tasks yet.", "dim")


def status(data: Status) -> Iterable[RenderableType]:
    yield heading(data["run"])
    yield progress(data["counts"])
    yield from on_their_way(data)
    if data["tasks"]:
        yield ""
        yield _tasks(data["tasks"], steps(data))
    yield from more(data, len(data["tasks"]))
    if data["live"]:
        yield ""
        yield table(("at work", ""), ((plain(attempt["task_id"]), doing(attempt)) for attempt in data["live"]))
    yield from what_next(data)


def what_next(data: Overview) -> Iterable[RenderableType]:
    if data["awaiting_human"]:
        yield Text("\nWaiting for a person", "bold")
        for asked in data["awaiting_human"]:
            yield Text.assemble(
                state("question", asked["task_id"] or asked["kind"]), "  ", one_line(asked["prompt"][:200])
            )
        yield command("orch question list")
    if data["attention"]:
        yield Text("\nNeeds you", "bold")
    for item in data["attention"][:10]:
        yield Text.assemble(
            state(item["kind"], f"{item['task_id'] or 'run'} {item['kind']}"),
            "  ",
            one_line((item["summary"] or "")[:200]),
        )
        yield command(item["command"])
    if len(data["attention"]) > 10:
        yield Text("And more; --json lists up to 50.", "dim")


def _tasks(tasks: Iterable[TaskView], found: dict[str, str]) -> RenderableType:
    def what(task: TaskView) -> Text:
        said = [text for text in (task["title"] != task["task_id"] and task["title"], task["summary"]) if text]
        line = one_line(" → ".join(said))
        return Text.assemble(("⚠ ", "yellow"), line, no_wrap=True, overflow="ellipsis") if task["concerns"] else line

    rows = (
        (
            plain(t["task_id"]),
            state(step_or_status(t, found)),
            plain(t["claimed_by"] or t["assigned_to"]),
            str(t["attempt_no"] or ""),
            what(t),
        )
        for t in tasks
    )
    return table(("task", "status", "who", "try", ""), rows)


def reconcile(data: Changes) -> Iterable[RenderableType]:
    yield heading(data["run"])
    yield _tasks(data["changed"], steps(data)) if data["changed"] else Text("Nothing has changed.", "dim")
    yield from more(data, len(data["changed"]))
    yield from what_next(data)


def events(data: Events | Happened) -> Iterable[RenderableType]:
    rows = (
        (
            Text(str(event["event_id"]), "dim"),
            local_time(event["at"]),
            Text(event["type"], COLOURS.get(event["type"].partition("_")[2], "")),
            plain(event["task_id"]),
            plain(event["actor"]),
            one_line(event["summary"]),
        )
        for event in data["events"]
    )
    yield table(("", "at", "event", "task", "by", ""), rows) if data["events"] else Text("No events.", "dim")
    yield from more(data, len(data["events"]))


def wait(data: Happened) -> Iterable[RenderableType]:
    yield from events(data)
    yield progress(data["counts"])
    yield from what_next(data)


def one(data: OneRun) -> Iterable[RenderableType]:
    run = data["run"]
    checks = "\n".join(run.get("checks", ())) or None
    yield from facts(
        run,
        base_commit=run["base_commit"],
        follows=run["follows"],
        setup=run.get("setup"),
        checks=checks,
        lands=run.get("land") and "yes",
        review=run.get("review"),
        max_cost=run.get("max_cost"),
        max_tokens=run.get("max_tokens"),
    )


def paused_or_not(data: views.OneRun) -> Iterable[RenderableType]:
    yield heading(data["run"])


def facts(run: RunView, **more: object) -> Iterable[RenderableType]:
    yield Text.assemble("Run ", plain(run["run_id"], "bold"), "  ", state_of(run))
    for key, value in {"goal": run["goal"], "workspace": run["workspace"], **more}.items():
        if value:
            yield Text.assemble((f"{key.replace('_', ' ')}: ", "dim"), plain(value))


def listing(data: Runs) -> Iterable[RenderableType]:
    rows = (
        (
            plain(r["run_id"]),
            state_of(r),
            f"{r['counts'].get('done', 0)}/{sum(r['counts'].values())}",
            one_line(r["goal"]),
        )
        for r in data["runs"]
    )
    yield table(("run", "status", "done", "goal"), rows) if data["runs"] else Text("No runs yet.", "dim")
    yield from more(data, len(data["runs"]))


def deleted(data: Deleted) -> Iterable[RenderableType]:
    yield plain(f"Deleted run {data['runs'][0]['run_id']}.")
    yield from (plain(f"Kept {place['path']}: {place['reason']}.", "yellow") for place in data["kept"])


def task(data: OneTask) -> Iterable[RenderableType]:
    found = data["task"]
    attempt = f"  attempt {found['attempt_no']}, thread {found['thread_id']}" if found["status"] == "dispatched" else ""
    yield Text.assemble(plain(found["task_id"], "bold"), "  ", state(found["status"]), (attempt, "dim"))


def retried(data: Retried | RetriedAll) -> Iterable[RenderableType]:
    if "task" in data:
        yield from task(cast("OneTask", data))
    else:
        yield Text(f"Tasks that are tried again: {data['count']}." if data["count"] else "No task has failed.")


def dispatched(data: Dispatched) -> Iterable[RenderableType]:
    for attempt in data["attempts"]:
        to = f" to {attempt['assigned_to'] or 'anyone'}"
        yield Text.assemble(
            plain(attempt["task_id"], "bold"), "  ", state("dispatched"), to, (f"  {attempt['thread_id']}", "dim")
        )
    if not data["attempts"]:
        yield Text("No task is ready.", "dim")
    yield from more(data, len(data["attempts"]))


def cancelled(data: Cancelled) -> Iterable[RenderableType]:
    yield plain(
        f"Cancelled: {', '.join(found['task_id'] for found in data['cancelled']) or 'no task was left to cancel'}."
    )
    yield from more(data, len(data["cancelled"]))
