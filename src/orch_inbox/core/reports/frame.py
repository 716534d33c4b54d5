"""One look at a run, for a screen."""

from orch_inbox.core import states, views
from orch_inbox.core.kinds import Audience
from orch_inbox.core.records import Run, Task
from orch_inbox.core.reports import live
from orch_inbox.core.reports.attention import Overview
from orch_inbox.core.tables import events, questions, tasks
from orch_inbox.core.transaction import ALL, Transaction
from orch_inbox.typing_lite import TypedDict

_BY_URGENCY = (*(status for status in states.BY_PROGRESS if status not in states.FINISHED), *states.FINISHED)
_TASKS = 50
_LATEST = 10


class TaskLine(views.TaskView):
    age: int


class QuestionLine(TypedDict):
    question_id: str
    to: Audience
    about: str
    prompt: str


class Frame(Overview):
    tasks: list[TaskLine]
    live: list[live.LiveAttempt]
    questions: list[QuestionLine]
    events: list[views.EventView]


def of(tx: Transaction, run: Run, overview: Overview, after: int | None) -> Frame:
    """What is stuck comes first, so that a screen's worth of rows does for a run of any size."""
    listed: list[Task] = []
    for status in _BY_URGENCY:
        room = _TASKS - len(listed)
        listed += (
            tasks.last_added(tx, run.run_id, status, room)
            if status == "done"
            else tasks.page(tx, run.run_id, status, 0, room)
        )
    happened = events.latest(tx, run.run_id, _LATEST) if after is None else events.after(tx, run.run_id, after, ALL)
    return {
        **overview,
        "tasks": [{**views.task(task), "age": (tx.now - task.changed_at) // 1000} for task in listed],
        "live": live.of_run(tx, run.run_id, overview["counts"]),
        "questions": [
            {"question_id": q.question_id, "to": q.audience, "about": q.task_id or q.asked_by, "prompt": q.preview}
            for q in questions.open_around(tx, run.run_id, _LATEST)
        ],
        "events": [views.event(event) for event in happened],
    }
