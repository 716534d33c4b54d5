"""The rows of the tables. Times are in milliseconds, flags are 0 or 1, and JSON is stored as text."""

from orch_inbox import jsontext
from orch_inbox.core import kinds, states
from orch_inbox.core.row import GENERATED, Record, Row
from orch_inbox.core.shapes import Answer, Form, Handover, Report, Saved, Submission
from orch_inbox.core.usage import Usage
from orch_inbox.errors import ErrorView
from orch_inbox.typing_lite import cast

LEADER = "leader"
ANYONE = ""


class Run(Record[states.RunStatus]):
    TABLE, KEY, TRANSITIONS = "runs", "run_id", states.RUN

    seq: int = GENERATED
    run_id: str
    version: int = 0
    goal: str
    workspace: str
    subfolder: str  # the workspace's path within its repository, such as "/web", or ""
    base_commit: str | None
    merged_commit: str | None = None  # where we last put the result branch, to tell our commits from anyone else's
    follows: str | None = None  # the full name of the branch that the base moves with, or a commit to take in
    unfollowed: str | None = None  # why it no longer does
    paused: str | None = None  # why it offers no work
    review: str | None = None  # who reviews a task that does not say
    has_code: int = 0  # spares runs without code tasks the search for results upstream
    pipeline: str | None = None  # JSON that `pipeline start` keeps here; no rule reads it
    counts: str = "{}"
    event_count: int = 0
    created_at: int
    ended_at: int | None = None

    tip: str | None = None  # only a landing run has one
    intended: str | None = None  # the next tip, once that is decided and until it is recorded
    landed: int = 0  # how many things have landed
    lander: str | None = None  # who holds the lease to merge or land
    lander_until: int | None = None  # the end of that lease, or the time by which a lander is expected
    stuck: str | None = None  # why the last lander could not go on
    failing_tip: str | None = None  # the tip for whose failure the run was last paused
    flaky: int = 0  # a check has failed and then passed on the same tree
    lag: str | None = None  # why the result branch is behind the tip

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: int | None = None
    token_limit: int | None = None  # with all that has been granted
    cost_limit: int | None = None
    unprepared: int = 0  # how many folders in a row could not be prepared

    @property
    def usage(self) -> Usage:
        return Usage(self.input_tokens, self.output_tokens, self.cost)

    @property
    def is_over_its_cost(self) -> bool:
        return self.cost_limit is not None and (self.cost or 0) >= self.cost_limit

    @property
    def is_over_its_tokens(self) -> bool:
        return self.token_limit is not None and self.usage.tokens >= self.token_limit

    @property
    def is_over_budget(self) -> bool:
        return self.is_over_its_cost or self.is_over_its_tokens

    def followed_branch(self) -> str | None:
        return self.follows and self.follows.split("/", 2)[-1]

    def task_counts(self) -> dict[states.TaskStatus, int]:
        return dict.fromkeys(states.TASK, 0) | dict(jsontext.loads(self.counts))


class Task(Record[states.TaskStatus]):
    TABLE, KEY, TRANSITIONS = "tasks", "id", states.TASK

    id: int
    run_id: str
    task_id: str
    version: int = 0  # rises with each change of status, so an event can tell whether it still stands
    reconciled: str = ""  # the status that `reconcile` last showed
    changed_at: int
    unmet: int  # dependencies that are not yet done or skipped
    depth: int  # 1, or one more than its deepest dependency's
    title: str
    assigned_to: str
    execution_mode: kinds.Mode
    priority: int
    auto_dispatch: int
    time_limit: int | None
    on_failure: kinds.OnFailure
    phase: str | None
    team: str | None
    retries_left: int
    recovery_left: int
    clarify_due: int
    gate_due: int
    fresh_due: int = 0  # the next attempt starts without the work of the last
    deaths: int = 0  # of worker loops, while they held this task
    gave_up: int = 0  # it is skipped because it failed, and not by the leader's choice
    in_turn: int = 0  # its whole team gave up, and was then tried again one at a time
    verdict_for: str | None = None  # the question of the review that it is to answer
    starts_from: str | None = None  # the commit that it reviews, or the base that it is to take in
    attempt_no: int = 0
    thread_id: str | None = None
    claimed_by: str | None = None
    summary: str | None = None
    concerns: str = "[]"

    def concern_list(self) -> list[str]:
        return list(jsontext.loads(self.concerns))


class Thread(Record[states.ThreadStatus]):
    """One attempt at a task."""

    TABLE, KEY, TRANSITIONS = "threads", "thread_id", states.THREAD

    seq: int = GENERATED
    thread_id: str
    task: int
    run_id: str
    task_id: str
    attempt_no: int
    origin: kinds.Origin
    recovery: int
    title: str
    assigned_to: str
    execution_mode: kinds.Mode
    priority: int
    fresh: int
    created_at: int
    author: str | None = None  # of the work that it reviews

    claimed_by: str | None = None
    claimed_at: int | None = None
    keeper: kinds.Keeper = "worker"
    loop_alive_until: int | None = None  # how long a loop that keeps it is taken to be alive
    lease: int = 0
    lease_until: int | None = None
    limit_at: int | None = None
    blocked_at: int | None = None
    stale_at: int | None = None
    replace_at: int | None = None
    upkeep_at: int | None = None  # the first of lease_until, limit_at and replace_at that counts now

    stage: kinds.Stage = "working"
    submission: str | None = None  # JSON: the last report that was put on its way
    refusal: str | None = None  # JSON: why that was sent back
    own_faults: int = 0  # how often its loop has had to resume it for a mistake
    handover: str | None = None  # JSON: what there is to know of a result that is held back

    checkout: str | None = None  # the holder's own, where that is not the run's workspace
    folder: str | None = None  # its worktree, if it has one
    branch: str | None = None  # if its work is committed
    start_commit: str | None = None
    conflicts: str | None = None  # JSON: the files in which upstream results clashed
    built_on: str | None = None  # the base and the upstream results in its worktree, with spaces between
    result_commit: str | None = None
    saved: str | None = None  # JSON: what there is to say about that commit
    landed_before: int = 0  # how many of the run's landings its worktree has
    landed_as: str | None = None  # its commit on the tip
    log: str | None = None
    port: int | None = None  # the first of its ten, once a command has needed them

    finished_at: int | None = None
    reason: kinds.Reason | None = None
    summary: str | None = None

    @property
    def live(self) -> bool:
        return self.finished_at is None

    @property
    def is_handed_in(self) -> bool:
        """Its result is in review or waits to land, so nothing is asked of its holder."""
        return self.live and self.stage in ("in_review", "queued")

    @property
    def holder(self) -> str:
        return self.claimed_by or ""

    @property
    def short_id(self) -> str:
        return self.thread_id[4:12]

    @property
    def file_name(self) -> str:
        """For its worktree and its log. The id keeps it apart from those of a deleted run of the same name."""
        return f"{self.task_id}-{self.attempt_no}-{self.short_id}"

    def is_under_a_loop(self, now: int) -> bool:
        return self.keeper == "loop" and (self.loop_alive_until or 0) >= now

    def repository(self, run: Run) -> str:
        return self.checkout or run.workspace

    def place(self, run: Run) -> str:
        """Where its work is done."""
        root = self.folder or self.checkout
        return root + run.subfolder if root else run.workspace

    def conflict_list(self) -> list[str]:
        return list(jsontext.loads(self.conflicts)) if self.conflicts else []

    def submitted(self) -> Submission:
        return cast(Submission, jsontext.loads(self.submission or ""))

    def what_was_saved(self) -> Saved:
        return cast(Saved, jsontext.loads(self.saved) if self.saved else {})

    def handed_over(self) -> Handover:
        return cast(Handover, jsontext.loads(self.handover) if self.handover else {})


class Landing(Record[states.LandingStatus]):
    """Something to put on a run's tip. Its id is its place in the queue, which it keeps if it is sent back."""

    TABLE, KEY, TRANSITIONS = "landings", "landing_id", states.LANDING

    landing_id: int = GENERATED
    run_id: str
    kind: kinds.LandingKind
    task: int | None = None
    task_id: str | None = None
    thread_id: str | None = None
    offered: str | None = None  # the commit of a result or of the base
    note: str | None = None  # why a task is reverted
    landed_as: str | None = None  # a result that changed nothing has no commit
    ordinal: int | None = None  # its number among the run's landings
    refusal: str | None = None  # JSON: why it was last sent back
    own_faults: int = 0  # how often it was sent back although nothing had landed meanwhile

    @property
    def name(self) -> str:
        return "the base" if self.kind == "base" else "the revert of " * (self.kind == "revert") + (self.task_id or "")

    def why_returned(self) -> ErrorView:
        return cast(ErrorView, jsontext.loads(self.refusal or ""))


class Execution(Row):
    """One start of a loop's command."""

    TABLE, KEY = "executions", "execution_id"

    execution_id: int = GENERATED
    task: int
    run_id: str
    thread_id: str
    loop_id: str
    client: str
    folder: str
    session: str | None
    started_at: int
    activity: str | None = None
    active_at: int | None = None  # when that began
    silent_at: int | None = None  # when a plain command counts as silent, unless it writes before then
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: int | None = None
    denied: str | None = None  # JSON: the commands that it was not allowed
    ended_at: int | None = None  # if the loop dies, the next one on that task sets it
    ending: kinds.Ending | None = None
    exit_status: int | None = None

    @property
    def usage(self) -> Usage:
        return Usage(self.input_tokens, self.output_tokens, self.cost)


class Outage(Row):
    TABLE, KEY = "outages", "client"

    client: str
    reason: str
    since: int  # when it began, or the last reset that was announced
    until: int  # when to try again
    pause: int  # the last one, with no reset known
    probe: str | None  # the thread that is trying


class Question(Record[states.QuestionStatus]):
    TABLE, KEY, TRANSITIONS = "questions", "question_id", states.QUESTION

    seq: int = GENERATED
    question_id: str
    run_id: str | None
    task: int | None
    task_id: str | None
    thread_id: str | None
    kind: kinds.QuestionKind
    audience: kinds.Audience
    version: int = 0
    asked_by: str
    asked_at: int
    deadline_at: int | None
    upkeep_at: int | None  # its deadline, while it is open
    preview: str
    form: str
    answer: str | None = None
    note: str | None = None
    answered_via: str | None = None
    answered_by: str | None = None
    answered_at: int | None = None
    channel_ref: str | None = None

    def asked(self) -> Form:
        return cast(Form, jsontext.loads(self.form))

    def chosen(self) -> Answer | None:
        return cast(Answer, jsontext.loads(self.answer)) if self.answer else None


class Message(Row):
    TABLE, KEY = "messages", "message_id"

    message_id: int = GENERATED
    task: int
    thread_id: str | None
    kind: kinds.MessageKind
    sender: str
    recipient: kinds.Recipient
    at: int
    summary: str | None
    body: str | None
    extras: str | None  # JSON: the rest of a result

    def reported(self) -> Report:
        """The report that a `result` or a `late_result` holds."""
        return cast(Report, {"summary": self.summary, "body": self.body, **jsontext.loads(self.extras or "")})


class Mail(Row):
    TABLE, KEY = "mail", "mail_id"

    mail_id: int = GENERATED
    task: int | None
    thread_id: str | None
    agent: str | None = None
    message_id: int | None = None
    must_be_read: int = 0  # before the task is done
    question_id: str | None = None


class Event(Row):
    TABLE, KEY = "events", "event_id"

    event_id: int = GENERATED
    ordinal: int  # its number within its run
    topic: kinds.Topic
    run_id: str | None
    at: int
    actor: str
    task_id: str | None
    thread_id: str | None
    question_id: str | None
    version: int | None  # of its task, question or run, just after it
    summary: str | None
