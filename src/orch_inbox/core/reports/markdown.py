"""A run's report as Markdown. What users and agents wrote stays text."""

from orch_inbox.core.reports import wording
from orch_inbox.core.reports.accounts import Report
from orch_inbox.text import clip
from orch_inbox.typing_lite import Iterator


def report(data: Report) -> str:
    return "\n".join(_lines(data)) + "\n"


def _lines(data: Report) -> Iterator[str]:
    run = data["run"]
    yield f"# Run {_text(run['run_id'])}: {wording.status(run)}\n"
    if run["goal"]:
        yield f"{_text(run['goal'])}\n"
    yield f"{wording.counts(data['counts'])}. {wording.totals(data['totals'])}\n"
    yield "| Task | Status | Cost | Result | Files |\n| --- | --- | --- | --- | --- |"
    for task in data["tasks"]:
        said = " ".join([task["summary"] or task["title"], *(f"Concern: {concern}" for concern in task["concerns"])])
        cells = (task["task_id"], task["status"], wording.cost(task["usage"]), said, ", ".join(task["files"]))
        yield f"| {' | '.join(map(_text, cells))} |"
    if (more := sum(data["counts"].values()) - len(data["tasks"])) > 0:
        yield f"\nAnd {more:,} more tasks."
    if data["failures"]:
        yield "\n## Failures\n"
    for failure in data["failures"]:
        yield f"- {_text(wording.who_failed(failure))}: {_text(failure['cause'] or '')}"
    if data["denied"]:
        yield "\n## Commands that were denied\n"
    yield from (f"- {_text(denial['task_id'])}: {_text(denial['command'])}" for denial in data["denied"])


def _text(words: str) -> str:
    line = "".join(char for char in " ".join(clip(words, 500).split()) if char.isprintable())
    return "".join(f"\\{char}" if char in "\\`*_[]<>|#&~!@$" else char for char in line)
