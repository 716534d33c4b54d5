"""Replies as people read them. A view is given the same data that `--json` prints."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, cast

from rich.console import RenderableType
from rich.text import Text

from orch_inbox.cli.views import guard, housekeeping, plans, questions, reports, runs, serve, threads, watch
from orch_inbox.cli.views.style import command, console, one_line, plain

if TYPE_CHECKING:
    from orch_inbox.core.reports.attention import Overview
    from orch_inbox.errors import ErrorView
    from orch_inbox.runtime.envelope import Envelope

View = Callable[[Any], Iterable[RenderableType]]

VIEWS: dict[str, View] = {
    "orch init": housekeeping.init,
    "orch doctor": housekeeping.doctor,
    "orch backup": housekeeping.backup,
    "orch skill install": housekeeping.skills,
    "orch diff": housekeeping.diff,
    "orch merge": housekeeping.merge,
    "orch cleanup": housekeeping.cleanup,
    "orch run create": plans.created,
    "orch graph": plans.graph,
    "orch plan schema": plans.schema,
    "orch pipeline start": plans.scoreboard,
    "orch pipeline state": plans.scoreboard,
    "orch pipeline export": plans.export,
    **dict.fromkeys(("orch run show", "orch run edit"), runs.one),
    **dict.fromkeys(("orch pause", "orch resume"), runs.paused_or_not),
    "orch run list": runs.listing,
    "orch run delete": runs.deleted,
    "orch report": reports.report,
    "orch logs": reports.logged,
    "orch search": reports.found,
    "orch retry": runs.retried,
    "orch status": runs.status,
    "orch reconcile": runs.reconcile,
    "orch wait": runs.wait,
    "orch events": runs.events,
    "orch dispatch": runs.dispatched,
    "orch cancel": runs.cancelled,
    **dict.fromkeys(("orch task add", "orch task edit", "orch task skip"), runs.task),
    "orch task show": threads.task,
    "orch send": threads.sent,
    **dict.fromkeys(
        (f"orch question {verb}" for verb in ("ask", "show", "answer", "forward", "expire", "force-resume")),
        questions.one,
    ),
    "orch question list": questions.listing,
    "orch audit": questions.audit,
    "inbox init": housekeeping.init,
    "inbox fetch": threads.listing,
    "inbox claim": threads.claimed,
    "inbox show": threads.conversation,
    "inbox send": threads.sent,
    "inbox ask": questions.asked,
    "inbox progress": threads.renewed,
    "inbox wait": threads.news,
    **dict.fromkeys(("inbox done", "inbox fail"), threads.finished),
    **dict.fromkeys(("inbox guard check", "inbox guard request", "inbox guard hook"), guard.verdict),
    "inbox guard install": guard.installed,
    "inbox guard uninstall": guard.uninstalled,
    "inbox presence": guard.announced,
    "orch watch": watch.once,
    "orch serve": serve.address,
    "orch db copy": housekeeping.copied,
    **dict.fromkeys(("orch mcp", "inbox mcp"), lambda data: ()),
    "orch agents": guard.agents,
    "inbox work": threads.worked,
}


def show(program: str, reply: Envelope) -> None:
    screen = console(stderr=not reply["ok"])
    for part in (
        _error(reply["error"]) if reply["ok"] is False else VIEWS[f"{program} {reply['command']}"](reply["data"])
    ):
        screen.print(part, soft_wrap=isinstance(part, Text))  # so that a command can be copied as one line
    screen.file.flush()


def _error(error: ErrorView) -> Iterable[RenderableType]:
    yield Text.assemble((f"{error['code']}: ", "bold red"), plain(error["message"]))
    yield from (plain(f"  {fault}") for fault in error["details"].get("faults", ())[1:])
    yield from map(threads.message, error["details"].get("messages", ()))
    for landed in error["details"].get("landed_since", ()):
        yield Text.assemble(
            ("  landed meanwhile: ", "dim"),
            plain(landed["task_id"] or "the base", "bold"),
            "  ",
            one_line(landed["summary"]),
        )
    if output := error["details"].get("output"):
        yield plain(output, "dim")
    if error["details"].get("attention") or error["details"].get("awaiting_human"):
        yield from runs.what_next(cast("Overview", error["details"]))
    elif hint := error["hint"]:
        yield command(hint) if hint.startswith(("orch ", "inbox ", "git ")) else plain(hint)
