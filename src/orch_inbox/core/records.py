"""The rows of the main tables, and how each looks in a reply."""

from orch_inbox import jsontext
from orch_inbox.clock import iso
from orch_inbox.core import states
from orch_inbox.text import clip
from orch_inbox.typing_lite import Data

LEADER = "leader"
HOLDER = "holder"
HUMAN = "human"
ANYONE = ""


class Record:
    TABLE: str
    KEY: str
    TRANSITIONS: states.Transitions
    status: str

    def __init__(self, row: Data) -> None:
        self.__dict__ = row


class Run(Record):
    TABLE, KEY, TRANSITIONS = "runs", "run_id", states.RUN

    seq: int
    run_id: str
    version: int
    goal: str
    workspace: str
    subfolder: str  # the workspace's path within its repository, such as "/web", or ""
    base_commit: str | None
    merged_commit: str | None  # what `orch merge` last wrote, to tell our commits from anyone else's
    has_code: int  # spares runs without code tasks the search for results upstream
    pipeline: str | None  # JSON: the name, slug and review mode of a run that `pipeline start` made
    counts: str
    event_count: int
    created_at: int
    ended_at: int | None

    def view(self) -> Data:
        return {"run_id": self.run_id, "status": self.status, "goal": self.goal, "workspace": self.workspace}

    def task_counts(self) -> dict[str, int]:
        return dict.fromkeys(states.TASK, 0) | dict(jsontext.loads(self.counts))


class Task(Record):
    TABLE, KEY, TRANSITIONS = "tasks", "id", states.TASK

    id: int
    run_id: str
    task_id: str
    version: int  # rises with each change of status, so an event can tell whether it still stands
    reconciled: str
    changed_at: int
    unmet: int  # dependencies that are not yet done or skipped
    title: str
    assigned_to: str
    execution_mode: str
    priority: int
    auto_dispatch: int
    time_limit: int | None
    on_failure: str
    retries_left: int
    recovery_left: int
    clarify_due: int
    gate_due: int
    fresh_due: int  # the next attempt starts without the work of the last
    deaths: int  # of worker loops, while they held this task
    attempt_no: int
    thread_id: str | None
    claimed_by: str | None
    summary: str | None
    concerns: str

    def view(self) -> Data:
        return {
            "task_id": self.task_id,
            "title": self.title,
            "status": self.status,
            "assigned_to": self.assigned_to or None,
            "claimed_by": self.claimed_by,
            "attempt_no": self.attempt_no,
            "thread_id": self.thread_id,
            "summary": self.summary,
            "concerns": jsontext.loads(self.concerns),
        }


class Thread(Record):
    """One attempt at a task."""

    TABLE, KEY, TRANSITIONS = "threads", "thread_id", states.THREAD

    seq: int
    thread_id: str
    task: int
    run_id: str
    task_id: str
    attempt_no: int
    origin: str  # dispatch, retry, auto_retry, recovery or released
    recovery: int
    title: str
    assigned_to: str
    execution_mode: str
    priority: int
    fresh: int
    created_at: int
    claimed_by: str | None
    claimed_at: int | None
    lease: int
    lease_until: int | None
    limit_at: int | None
    blocked_at: int | None
    stale_at: int | None
    replace_at: int | None
    due_at: int | None  # the first of lease_until, limit_at and replace_at that counts now
    tended_until: int | None  # set when a worker loop holds it: how long that loop vouches for its command
    shown_message: int | None
    handed_in: str | None  # a result that waits for the loop to commit its work
    checkout: str | None  # the holder's own, where that is not the run's workspace
    folder: str | None  # its worktree, if it has one
    branch: str | None
    start_commit: str | None  # set once the worktree is ready
    conflicts: str | None  # the files in which upstream results clashed
    result_commit: str | None
    log: str | None
    finished_at: int | None
    reason: str | None
    summary: str | None

    @property
    def live(self) -> bool:
        return self.finished_at is None

    @property
    def short_id(self) -> str:
        return self.thread_id[4:12]

    @property
    def file_name(self) -> str:
        """For its worktree and its log. The id keeps it apart from those of a deleted run of the same name."""
        return f"{self.task_id}-{self.attempt_no}-{self.short_id}"

    def repository(self, run: Run) -> str:
        return self.checkout or run.workspace

    def place(self, run: Run) -> str:
        """Where its work is done."""
        root = self.folder or self.checkout
        return root + run.subfolder if root else run.workspace

    def row_view(self) -> Data:
        names = ("thread_id", "status", "run_id", "task_id", "title", "attempt_no")
        return {name: getattr(self, name) for name in names}

    def view(self) -> Data:
        when_set = {"lease_until": iso(self.lease_until), "commit": self.result_commit, "log": self.log}
        return {
            **self.row_view(),
            "assigned_to": self.assigned_to or None,
            "claimed_by": self.claimed_by,
            "execution_mode": self.execution_mode,
            "summary": self.summary,
            "reason": self.reason,
            **{name: value for name, value in when_set.items() if value},
        }

    def attempt_view(self) -> Data:
        return {
            "task_id": self.task_id,
            "attempt_no": self.attempt_no,
            "thread_id": self.thread_id,
            "assigned_to": self.assigned_to or None,
            "execution_mode": self.execution_mode,
        }


class Message(Record):
    TABLE, KEY = "messages", "message_id"

    message_id: int
    task: int
    thread_id: str | None
    kind: str  # note, message, progress, answer, result or late_result
    sender: str
    recipient: str  # LEADER or HOLDER
    at: int
    summary: str | None
    body: str | None
    extras: str | None

    def view(self) -> Data:
        return {
            "message_id": self.message_id,
            "kind": self.kind,
            "sender": self.sender,
            "at": iso(self.at),
            "summary": self.summary,
            "body": self.body,
            **(jsontext.loads(self.extras) if self.extras else {}),
        }


class Question(Record):
    TABLE, KEY, TRANSITIONS = "questions", "question_id", states.QUESTION

    seq: int
    question_id: str
    run_id: str | None
    task: int | None
    task_id: str | None
    thread_id: str | None
    kind: str  # question, gate, clarify or approval
    audience: str  # LEADER or HUMAN
    version: int
    asked_by: str
    asked_at: int
    deadline_at: int | None
    shown: int  # whether the asker has seen how it ended
    expiry_shown: int
    answered_via: str | None
    answered_by: str | None
    answered_at: int | None
    channel_ref: str | None
    preview: str
    answer: str | None
    note: str | None
    form: str  # what was asked, as JSON: prompt, body, options, recommended, escape, multi

    def receipt(self) -> Data:
        """For a caller who has just written or read the question, and should not pay for its context again."""
        view = self.view()
        return view | {"prompt": self.preview, "body": view["body"] and clip(view["body"], 200)}

    def view(self) -> Data:
        form = jsontext.loads(self.form)
        del form["request"]
        return {
            "question_id": self.question_id,
            "run_id": self.run_id,
            "task_id": self.task_id,
            "thread_id": self.thread_id,
            "kind": self.kind,
            "to": self.audience,
            "status": self.status,
            "asked_by": self.asked_by,
            "asked_at": iso(self.asked_at),
            **form,
            "answer": jsontext.loads(self.answer) if self.answer else None,
            "note": self.note,
            "answered_via": self.answered_via,
            "answered_by": self.answered_by,
            "answered_at": iso(self.answered_at),
            "deadline_at": iso(self.deadline_at),
            "channel_ref": self.channel_ref,
        }
