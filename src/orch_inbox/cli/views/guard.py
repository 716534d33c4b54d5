"""The guard's verdicts and settings, and the agents' status."""

from collections.abc import Iterable

from rich.console import RenderableType
from rich.text import Text

from orch_inbox.cli.views.style import local_time, more, one_line, plain, state, table
from orch_inbox.typing_lite import Data


def verdict(data: Data) -> Iterable[RenderableType]:
    off = " (the guard is off)" * (data.get("enabled") is False)
    yield state("question" if data["decision"] == "ask" else "done", data["decision"] + off)
    for match in data["matches"]:
        yield Text.assemble(
            "  ", plain(match["unit"], "bold"), "  ", plain(f"{match['reason']} [{match['rule']}]", "dim")
        )


def installed(data: Data) -> Iterable[RenderableType]:
    yield plain(f"The guard is in {data['settings']}\nIts policy is {data['policy']}")
    yield from (plain(f"! {warning}", "yellow") for warning in data["warnings"])


def uninstalled(data: Data) -> Iterable[RenderableType]:
    yield Text("The guard is removed." if data["removed"] else "The guard was not installed.")


def agents(data: Data) -> Iterable[RenderableType]:
    listed = data["agents"] if "agents" in data else [data["agent"]]
    rows = (
        (
            plain(a["agent"]),
            state(a["state"]),
            local_time(a["at"]),
            " ".join(a.get("holding", ())),
            one_line(a["summary"]),
        )
        for a in listed
    )
    yield (
        table(("agent", "state", "since", "holds", ""), rows)
        if listed
        else Text("No agent has been heard from.", "dim")
    )
    yield from more(data, "agents")
