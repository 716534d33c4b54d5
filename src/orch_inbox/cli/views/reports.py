"""What happened: a run's report, a log, and what a search has found."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from orch_inbox.cli.views import runs
from orch_inbox.cli.views.style import command, more, one_line, plain, state, table
from orch_inbox.clock import span
from orch_inbox.core.reports import wording

if TYPE_CHECKING:
    from orch_inbox.commands.orch.logs import Logged
    from orch_inbox.commands.orch.report import Report
    from orch_inbox.commands.orch.search import Found


def report(data: Report) -> Iterable[RenderableType]:
    if "markdown" in data:
        yield plain(data["markdown"].rstrip())
        return
    yield runs.heading(data["run"])
    yield runs.progress(data["counts"])
    yield Text(wording.totals(data["totals"]))
    rows = (
        (
            plain(task["task_id"]),
            state(task["status"]),
            span(task["usage"]["seconds"] * 1000),
            wording.cost(task["usage"]),
            str(len(task["files"]) or ""),
            one_line("⚠ " * bool(task["concerns"]) + (task["summary"] or task["title"])),
        )
        for task in data["tasks"]
    )
    yield from ("", table(("task", "status", "time", "cost", "files", ""), rows)) if data["tasks"] else ()
    yield from more(data, len(data["tasks"]))
    for failure in data["failures"]:
        yield Text.assemble("\n", state("failed", wording.who_failed(failure)), "\n", plain(failure["cause"], "dim"))
    if data["counts"].get("failed"):
        yield command(f"orch retry --run {data['run']['run_id']} --failed")
    if data["denied"]:
        yield Text("\nDenied, which `inbox work --allow` can change", "bold")
    yield from (Text.assemble(plain(each["task_id"]), "  ", one_line(each["command"])) for each in data["denied"])


def logged(data: Logged) -> Iterable[RenderableType]:
    if data["more"]:
        yield Text("There is more before this, which --limit 0 shows.", "dim")
    yield log_lines(data["lines"])


def log_lines(lines: Iterable[str]) -> Text:
    return Text("\n").join(plain(Text.from_ansi(line).plain, "bold" * line.startswith("$ ")) for line in lines)


def found(data: Found) -> Iterable[RenderableType]:
    for match in data["matches"]:
        where = "/".join(filter(None, (match["run_id"], match["task_id"])))
        yield Text.assemble(plain(where, "bold"), "  ", (match["kind"], "dim"), "  ", plain(match["snippet"]))
    if not data["matches"]:
        yield Text("Nothing was found.", "dim")
    yield from more(data, len(data["matches"]))
