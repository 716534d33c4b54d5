"""Questions and the audit trail."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text

from orch_inbox.cli.views.style import (
    COLOURS,
    command,
    console,
    local_time,
    more,
    one_line,
    plain,
    state,
    table,
    time_left,
)

if TYPE_CHECKING:
    from orch_inbox.attempts.mailbox import News
    from orch_inbox.commands.orch.audit import Trail
    from orch_inbox.commands.orch.question import OneQuestion, Questions
    from orch_inbox.core.views import QuestionView


def card(question: QuestionView, *, numbered: bool = False) -> RenderableType:
    parts: list[RenderableType] = [plain(question["prompt"], "bold")]
    if question["body"]:
        parts.append(plain(question["body"]))
    for number, choice in enumerate(question["options"], 1):
        line = Text.assemble((f"{number}. " if numbered else "• ", "cyan"), plain(choice["label"]))
        if choice["id"].casefold() != choice["label"].casefold():
            line.append_text(plain(f" ({choice['id']})", "dim"))
        for badge in ["recommended"] * (choice["id"] == question["recommended"]) + choice["flags"]:
            line.append_text(plain(f" [{badge}]", "green" if badge == "recommended" else "magenta"))
        parts.append(line)
        if choice["description"]:
            parts.append(plain("   " + choice["description"], "dim"))
    if question["answer"] is not None:
        answer = ", ".join(question["answer"]) if isinstance(question["answer"], list) else question["answer"]
        parts.append(plain(f"Answered by {question['answered_by']} via {question['answered_via']}: {answer}", "green"))
    if question["note"]:
        parts.append(plain(question["note"], "dim"))
    about = "/".join(filter(None, (question["run_id"], question["task_id"])))
    title = plain(f"{question['asked_by']} asks the {question['to']}" + (f" · {about}" if about else ""))
    left = (
        f" · {time_left(question['deadline_at'])} left"
        if question["status"] == "open" and question["deadline_at"]
        else ""
    )
    subtitle = Text.assemble(state(question["status"]), left, f" · {question['question_id'][:12]}")
    return Panel(
        Group(*parts),
        title=title,
        subtitle=subtitle,
        title_align="left",
        subtitle_align="left",
        border_style=COLOURS[question["status"]],
    )


def one(data: OneQuestion) -> Iterable[RenderableType]:
    yield from _with_next_step(data["question"])


def asked(data: News) -> Iterable[RenderableType]:
    yield from _with_next_step(data["question"]) if data["question"] else ()


def _with_next_step(question: QuestionView) -> Iterable[RenderableType]:
    yield card(question)
    if question["status"] == "open" and console().is_terminal:  # an agent is never told how to answer for a person
        yield command(f"orch question answer {question['question_id'][:12]}")


def listing(data: Questions) -> Iterable[RenderableType]:
    rows = (
        (
            q["question_id"][:12],
            state(q["status"]),
            q["to"],
            plain(q["task_id"] or q["asked_by"]),
            time_left(q["deadline_at"]) if q["status"] == "open" and q["deadline_at"] else "",
            one_line(q["prompt"]),
        )
        for q in data["questions"]
    )
    yield (
        table(("question", "status", "to", "about", "left", ""), rows)
        if data["questions"]
        else Text("No questions.", "dim")
    )
    yield from more(data, len(data["questions"]))
    for first in data["questions"][:1]:
        verb = "answer" if first["status"] == "open" and console().is_terminal else "show"
        yield command(f"orch question {verb} {first['question_id'][:12]}")


def audit(data: Trail) -> Iterable[RenderableType]:
    rows = (
        (
            local_time(e["at"]),
            e["type"],
            plain(f"{e['actor']} via {e['via']}"),
            plain(" → ".join(filter(None, (e["task_id"], e["prompt"], e["summary"])))),
        )
        for e in data["events"]
    )
    yield table(("at", "act", "who", ""), rows) if data["events"] else Text("Nothing on record.", "dim")
    yield from more(data, len(data["events"]))
