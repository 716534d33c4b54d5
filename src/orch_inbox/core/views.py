"""How each row looks in a reply."""

from orch_inbox import jsontext
from orch_inbox.clock import iso
from orch_inbox.core import kinds, states
from orch_inbox.core.records import Event, Message, Question, Run, Task, Thread
from orch_inbox.core.shapes import Answer, Offer
from orch_inbox.text import clip
from orch_inbox.typing_lite import NotRequired, TypedDict, cast


class Pause(TypedDict):
    reason: str


class RunView(TypedDict):
    run_id: str
    status: states.RunStatus
    goal: str
    workspace: str
    paused: NotRequired[Pause]
    without: NotRequired[dict[states.TaskStatus, int]]  # it is done, but these tasks are not


def run(row: Run) -> RunView:
    view: RunView = {"run_id": row.run_id, "status": row.status, "goal": row.goal, "workspace": row.workspace}
    if row.paused:
        view["paused"] = {"reason": row.paused}
    if row.status == "done" and (without := {key: n for key, n in row.task_counts().items() if n}).keys() - {"done"}:
        without.pop("done", None)
        view["without"] = without
    return view


class OneRun(TypedDict):
    run: RunView


class TaskView(TypedDict):
    task_id: str
    title: str
    status: states.TaskStatus
    assigned_to: str | None
    claimed_by: str | None
    attempt_no: int
    thread_id: str | None
    summary: str | None
    concerns: list[str]


def task(row: Task) -> TaskView:
    return {
        "task_id": row.task_id,
        "title": row.title,
        "status": row.status,
        "assigned_to": row.assigned_to or None,
        "claimed_by": row.claimed_by,
        "attempt_no": row.attempt_no,
        "thread_id": row.thread_id,
        "summary": row.summary,
        "concerns": row.concern_list(),
    }


class ThreadLine(TypedDict):
    thread_id: str
    status: states.ThreadStatus
    run_id: str
    task_id: str
    title: str
    attempt_no: int
    stage: NotRequired[kinds.Stage]  # while it is handed in


def thread_line(row: Thread) -> ThreadLine:
    line: ThreadLine = {
        "thread_id": row.thread_id,
        "status": row.status,
        "run_id": row.run_id,
        "task_id": row.task_id,
        "title": row.title,
        "attempt_no": row.attempt_no,
    }
    if row.is_handed_in:
        line["stage"] = row.stage
    return line


class _WhenSet(TypedDict, total=False):
    lease_until: str
    commit: str
    landed: str
    log: str


class ThreadView(ThreadLine, _WhenSet):
    assigned_to: str | None
    claimed_by: str | None
    execution_mode: kinds.Mode
    summary: str | None
    reason: kinds.Reason | None


def thread(row: Thread) -> ThreadView:
    when_set: _WhenSet = {}
    if row.lease_until:
        when_set["lease_until"] = iso(row.lease_until)
    if row.result_commit:
        when_set["commit"] = row.result_commit
    if row.landed_as:
        when_set["landed"] = row.landed_as
    if row.log:
        when_set["log"] = row.log
    return {
        **thread_line(row),
        "assigned_to": row.assigned_to or None,
        "claimed_by": row.claimed_by,
        "execution_mode": row.execution_mode,
        "summary": row.summary,
        "reason": row.reason,
        **when_set,
    }


class AttemptView(TypedDict):
    task_id: str
    attempt_no: int
    thread_id: str
    assigned_to: str | None
    execution_mode: kinds.Mode


def attempt(row: Thread) -> AttemptView:
    return {
        "task_id": row.task_id,
        "attempt_no": row.attempt_no,
        "thread_id": row.thread_id,
        "assigned_to": row.assigned_to or None,
        "execution_mode": row.execution_mode,
    }


class WorkspaceView(TypedDict):
    path: str
    branch: str | None


class MessageView(TypedDict):
    message_id: int
    kind: kinds.MessageKind
    sender: str
    at: str
    summary: str | None
    body: str | None
    outcome: NotRequired[kinds.Outcome]
    reason: NotRequired[kinds.Reason]
    artifacts: NotRequired[list[str]]
    concerns: NotRequired[list[str]]
    verdict: NotRequired[kinds.Verdict]


def message(row: Message) -> MessageView:
    view: MessageView = {
        "message_id": row.message_id,
        "kind": row.kind,
        "sender": row.sender,
        "at": iso(row.at),
        "summary": row.summary,
        "body": row.body,
    }
    view.update(jsontext.loads(row.extras) if row.extras else {})
    return view


def whole_thread(row: Thread, said: list[Message]) -> ThreadView:
    """With its result's summary unclipped."""
    return {**thread(row), "summary": next((each.summary for each in said if each.kind == "result"), row.summary)}


class Sent(TypedDict):
    message: MessageView


def sent(row: Message) -> Sent:
    """For the sender, who should not pay to read it back."""
    return {"message": {**message(row), "body": row.body and clip(row.body)}}


class QuestionView(Offer):
    question_id: str
    run_id: str | None
    task_id: str | None
    thread_id: str | None
    kind: kinds.QuestionKind
    to: kinds.Audience
    status: states.QuestionStatus
    asked_by: str
    asked_at: str
    answer: Answer | None
    note: str | None
    answered_via: str | None
    answered_by: str | None
    answered_at: str | None
    deadline_at: str | None
    channel_ref: str | None


def question(row: Question) -> QuestionView:
    form = row.asked()
    return {
        "question_id": row.question_id,
        "run_id": row.run_id,
        "task_id": row.task_id,
        "thread_id": row.thread_id,
        "kind": row.kind,
        "to": row.audience,
        "status": row.status,
        "asked_by": row.asked_by,
        "asked_at": iso(row.asked_at),
        "prompt": form["prompt"],
        "body": form["body"],
        "options": form["options"],
        "recommended": form["recommended"],
        "escape": form["escape"],
        "multi": form["multi"],
        "answer": row.chosen(),
        "note": row.note,
        "answered_via": row.answered_via,
        "answered_by": row.answered_by,
        "answered_at": iso(row.answered_at) if row.answered_at else None,
        "deadline_at": iso(row.deadline_at) if row.deadline_at else None,
        "channel_ref": row.channel_ref,
    }


def question_receipt(row: Question) -> QuestionView:
    """For a caller who has just written or read the question, and should not pay for its context again."""
    view = question(row)
    return {**view, "prompt": row.preview, "body": view["body"] and clip(view["body"], 200)}


class EventView(TypedDict):
    event_id: int
    type: kinds.EventType
    at: str
    actor: str
    run_id: str | None
    task_id: str | None
    thread_id: str | None
    summary: str | None
    question_id: NotRequired[str]
    concerns: NotRequired[list[str]]


def event(row: Event) -> EventView:
    view: EventView = {
        "event_id": row.event_id,
        "type": cast(kinds.EventType, row.topic.removesuffix(":leader")),
        "at": iso(row.at),
        "actor": row.actor,
        "run_id": row.run_id,
        "task_id": row.task_id,
        "thread_id": row.thread_id,
        "summary": row.summary,
    }
    if row.question_id:
        view["question_id"] = row.question_id
    return view
