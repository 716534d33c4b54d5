"""Threads, as conversations."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from orch_inbox.cli.views import questions, runs
from orch_inbox.cli.views.style import local_time, more, one_line, plain, state, table

if TYPE_CHECKING:
    from orch_inbox.attempts.finish import Finished
    from orch_inbox.attempts.mailbox import News
    from orch_inbox.commands.inbox.claim import Claimed
    from orch_inbox.commands.inbox.fetch import Threads
    from orch_inbox.commands.inbox.progress import Renewed
    from orch_inbox.commands.inbox.show import Conversation
    from orch_inbox.commands.orch.task import History
    from orch_inbox.core.views import MessageView, QuestionView, Sent, ThreadLine, ThreadView
    from orch_inbox.loop.tally import Worked

_STAGES = {"in_review": "in review", "queued": "to land"}


def _state(thread: ThreadLine) -> Text:
    return state(_STAGES.get(thread.get("stage", ""), thread["status"]))


def _heading(thread: ThreadView) -> Text:
    who = thread["claimed_by"] or f"for {thread['assigned_to'] or 'anyone'}"
    reason = f" ({thread['reason']})" if thread["reason"] not in (None, "reported") else ""
    title = plain(f"{thread['run_id']}/{thread['task_id']}", "bold")
    return Text.assemble(
        title,
        f"  attempt {thread['attempt_no']}  ",
        _state(thread),
        reason,
        "  ",
        who,
        (f"  {thread['thread_id']}", "dim"),
    )


def _turn(at: str, sender: str, label: Text, *texts: str | None) -> Text:
    said = "\n".join(filter(None, texts)).strip().replace("\n", "\n    ")
    return Text.assemble((local_time(at), "dim"), "  ", plain(sender, "bold"), "  ", label, "\n    ", plain(said))


def message(said: MessageView) -> Text:
    label = state(said["outcome"]) if said["kind"] == "result" else Text(said["kind"].replace("_", " "), "dim")
    notes = [f"Artifact: {path}" for path in said.get("artifacts", ())] + [
        f"Concern: {c}" for c in said.get("concerns", ())
    ]
    return _turn(said["at"], said["sender"], label, said["summary"], said["body"], *notes)


def _turns(thread: ThreadView, messages: list[MessageView], asked: list[QuestionView]) -> Iterable[RenderableType]:
    turns = [
        (q["asked_at"], _turn(q["asked_at"], q["asked_by"], state(q["status"], f"asks the {q['to']}"), q["prompt"]))
        for q in asked
    ]
    turns += [(said["at"], message(said)) for said in messages]
    yield from (turn for _, turn in sorted(turns, key=lambda pair: pair[0]))
    if thread["summary"] and not any(said["kind"] == "result" for said in messages):
        yield plain(thread["summary"], "dim")
    for label, value in (
        ("commit: ", thread.get("commit")),
        ("landed: ", thread.get("landed")),
        ("log: ", thread.get("log")),
    ):
        if value:
            yield Text.assemble((label, "dim"), plain(value))


def _brief(text: str) -> Text:
    brief = plain(text)
    brief.highlight_regex(r"(?m)^#+ .*$", "bold")
    return brief


def conversation(data: Conversation) -> Iterable[RenderableType]:
    yield _heading(data["thread"])
    yield _brief("\n" + data["brief"].rpartition("\n## How to report")[0])
    yield from _turns(data["thread"], data["messages"], data["questions"])


def claimed(data: Claimed) -> Iterable[RenderableType]:
    yield _heading(data["thread"])
    yield _brief("\n" + data["brief"].rstrip())
    yield from (
        plain(f"You also hold {other['thread_id']} ({other['task_id']}).", "yellow") for other in data["holding"]
    )


def renewed(data: Renewed) -> Iterable[RenderableType]:
    yield _heading(data["thread"])
    yield from map(message, data["messages"])


def news(data: News) -> Iterable[RenderableType]:
    if data["thread"]:
        yield _heading(data["thread"])
    if data["question"]:
        yield questions.card(data["question"])
    yield from map(message, data["messages"])


def finished(data: Finished) -> Iterable[RenderableType]:
    yield _heading(data["thread"])
    if landed := data.get("landed"):
        yield Text(f"It has landed as {landed[:12]}.")
    if data.get("handed_in"):
        yield Text("It is handed in, and waits to land.")
    if stuck := data.get("stuck"):
        yield plain(stuck, "yellow")
    if review := data.get("question"):
        yield Text(f"It waits for its review by the {review['to']}: {review['question_id']}")
    if "verdict" in data:
        yield Text(
            f"The verdict is `{data['verdict']}`." if data["verdict"] else "It gave no verdict, so a person decides."
        )
    yield from (plain(concern, "yellow") for concern in data["task"]["concerns"])
    if ignored := data.get("ignored"):
        yield plain(f"Not committed, since git ignores them: {', '.join(ignored)}", "dim")


def task(data: History) -> Iterable[RenderableType]:
    found = data["task"]
    yield Text.assemble(plain(found["task_id"], "bold"), "  ", state(found["status"]), "  ", plain(found["title"]))
    shown_elsewhere = ("task_id", "status", "title", "body", "thread_id", "attempt_no", "claimed_by", "summary", "to")
    for key, value in found.items():
        if value and key not in shown_elsewhere:
            yield Text.assemble(
                (f"{key.replace('_', ' ')}: ", "dim"), plain(", ".join(value) if isinstance(value, list) else value)
            )
    if found["body"]:
        yield plain("\n" + found["body"])
    yield from (questions.card(asked) for asked in data["questions"] if not asked["thread_id"])
    for attempt in data["attempts"]:
        yield Text.assemble("\n", _heading(attempt))
        yield from _turns(
            attempt, attempt["messages"], [q for q in data["questions"] if q["thread_id"] == attempt["thread_id"]]
        )


def listing(data: Threads) -> Iterable[RenderableType]:
    rows = (
        (t["thread_id"][:12], _state(t), plain(f"{t['run_id']}/{t['task_id']}"), one_line(t["title"]))
        for t in data["threads"]
    )
    yield table(("thread", "status", "task", ""), rows) if data["threads"] else Text("No threads.", "dim")
    yield from more(data, len(data["threads"]))


def sent(data: Sent) -> Iterable[RenderableType]:
    yield message(data["message"])


def worked(data: Worked) -> Iterable[RenderableType]:
    yield Text("  ").join(state(ending, f"{count} {ending}") for ending, count in data["counts"].items()) or Text(
        "There was no work.", "dim"
    )
    yield from (runs.heading(run) for run in data["runs"] if "without" in run or "paused" in run)
