"""The guard's verdicts and settings, and the agents' status."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from orch_inbox.cli.views import runs
from orch_inbox.cli.views.style import local_time, more, one_line, plain, state, table

if TYPE_CHECKING:
    from orch_inbox.commands.inbox.guard import Installed, Uninstalled
    from orch_inbox.commands.inbox.presence import Announced
    from orch_inbox.commands.orch.agents import Agents
    from orch_inbox.core.reports.live import LiveAttempt
    from orch_inbox.core.tables.agents import PresenceView
    from orch_inbox.guard.verdict import Verdict


def verdict(data: Verdict) -> Iterable[RenderableType]:
    off = " (the guard is off)" * (data.get("enabled") is False)
    yield state("question" if data["decision"] == "ask" else "done", data["decision"] + off)
    for match in data["matches"]:
        yield Text.assemble(
            "  ", plain(match["unit"], "bold"), "  ", plain(f"{match['reason']} [{match['rule']}]", "dim")
        )


def installed(data: Installed) -> Iterable[RenderableType]:
    yield plain(f"The guard is in {data['settings']}\nIts policy is {data['policy']}")
    yield from (plain(f"! {warning}", "yellow") for warning in data["warnings"])


def uninstalled(data: Uninstalled) -> Iterable[RenderableType]:
    yield Text("The guard is removed." if data["removed"] else "The guard was not installed.")


def announced(data: Announced) -> Iterable[RenderableType]:
    yield _agents([(data["agent"], [])])


def agents(data: Agents) -> Iterable[RenderableType]:
    listed = [(agent, agent["attempts"]) for agent in data["agents"]]
    yield _agents(listed) if listed else Text("No agent has been heard from.", "dim")
    yield from more(data, len(data["agents"]))


def _agents(listed: Iterable[tuple[PresenceView, list[LiveAttempt]]]) -> RenderableType:
    """A row for each attempt."""
    rows: list[Iterable[RenderableType]] = []
    for agent, attempts in listed:
        name, since = plain(agent["agent"]), local_time(agent["at"])
        if not attempts or agent["summary"]:
            rows.append((name, state(agent["state"]), since, "", one_line(agent["summary"])))
        for each in attempts:
            status = "working" if each["status"] == "running" else each["status"]
            rows.append((name, state(status), since, f"{each['run_id']}/{each['task_id']}", runs.doing(each)))
    return table(("agent", "state", "since", "holds", ""), rows)
