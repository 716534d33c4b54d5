"""What needs the leader now, and whether anything can move without it."""

from orch_inbox.clock import MINUTE, iso, span
from orch_inbox.core import states, views
from orch_inbox.core.kinds import QuestionKind
from orch_inbox.core.records import Outage, Question, Run, Task, Thread
from orch_inbox.core.reports import spending
from orch_inbox.core.states import TaskStatus
from orch_inbox.core.tables import executions, landings, questions, setbacks, tasks
from orch_inbox.core.transaction import Transaction
from orch_inbox.text import clip
from orch_inbox.typing_lite import Callable, Iterator, Literal, NotRequired, TypedDict

MAX_ITEMS = 50
UNCLAIMED_AFTER = MINUTE

_REPLACED_SOON = "EXISTS (SELECT 1 FROM threads WHERE threads.thread_id = tasks.thread_id AND replace_at IS NOT NULL)"
_AWAITING_A_LOOP = """
    SELECT COUNT(*) FROM tasks CROSS JOIN threads WHERE tasks.run_id = ? AND tasks.status = 'running'
    AND threads.thread_id = tasks.thread_id AND threads.status = 'answered' AND keeper = 'nobody'"""
_NEED_THE_LEADER: tuple[TaskStatus, ...] = ("failed", "stale", "parked", "blocked", "ready", "dispatched")

Kind = Literal[
    "upkeep",
    "question",
    "failed",
    "stale",
    "parked",
    "ready",
    "unclaimed",
    "base",
    "landing",
    "paused",
    "lag",
    "limited",
    "silent",
]


class Item(TypedDict):
    kind: Kind
    task_id: str | None
    summary: str | None
    command: str
    question_id: NotRequired[str]
    body: NotRequired[str]
    options: NotRequired[list[str]]
    until: NotRequired[str]


class AwaitedAnswer(TypedDict):
    question_id: str
    kind: QuestionKind
    task_id: str | None
    prompt: str
    deadline_at: str | None


class LandingView(TypedDict):
    tip: str
    checking: list[str]
    waiting: list[str]
    returned: list[str]


class Overview(TypedDict):
    run: views.RunView
    counts: dict[TaskStatus, int]
    attention: list[Item]
    awaiting_human: list[AwaitedAnswer]
    in_review: NotRequired[list[str]]
    landing: NotRequired[LandingView]


def overview(tx: Transaction, run: Run, as_typed: Callable[[str], str] = str) -> Overview:
    """`as_typed` completes each suggested command line for the caller."""
    counts = run.task_counts()
    hold_ups = list(_hold_ups(tx, run))
    is_held_up = any(item["kind"] != "landing" for item in hold_ups)
    items = [*hold_ups, *_items(tx, run.run_id, counts, is_held_up=is_held_up)][:MAX_ITEMS]
    if run.lag:
        items.append({"kind": "lag", "task_id": None, "summary": run.lag, "command": f"orch merge --run {run.run_id}"})
    if run.unfollowed:
        command = f"orch run edit --run {run.run_id} --base BRANCH"
        items.append({"kind": "base", "task_id": None, "summary": run.unfollowed, "command": command})
    for item in items:
        item["command"] = as_typed(item["command"])
    awaited = [_awaited(question) for question in questions.open_to(tx, run.run_id, "human", MAX_ITEMS)]
    seen: Overview = {"run": views.run(run), "counts": counts, "attention": items, "awaiting_human": awaited}
    if (counts["blocked"] or counts["parked"]) and (reviews := questions.unsettled_reviews(tx, run.run_id, MAX_ITEMS)):
        seen["in_review"] = [question.task_id or "" for question in reviews]
    if run.tip:
        seen["landing"] = _landing(tx, run, run.tip)
    return seen


def _landing(tx: Transaction, run: Run, tip: str) -> LandingView:
    def names(*statuses: states.LandingStatus) -> list[str]:
        return [landing.name for landing in landings.with_status(tx, run.run_id, *statuses, limit=MAX_ITEMS)]

    returned = [landing.name for landing in landings.being_repaired(tx, run.run_id)[:MAX_ITEMS]]
    if not landings.is_attended(tx, run):
        return {"tip": tip, "checking": [], "waiting": names(*landings.OPEN), "returned": returned}
    checking, waiting = names("checking", "decided"), names("waiting", "held")
    return {"tip": tip, "checking": checking, "waiting": waiting, "returned": returned}


def _outages(tx: Transaction, run: Run) -> list[Outage]:
    """Those that a loop is still waiting out, if the run has work for it."""
    counts = run.task_counts()
    if not (counts["dispatched"] or counts["running"]):
        return []
    return tx.all(Outage, "until > ?", tx.now - UNCLAIMED_AFTER)


def _hold_ups(tx: Transaction, run: Run) -> Iterator[Item]:
    """What keeps the whole run from moving."""
    if run.paused and run.status != "done":
        why = spending.overrun(run) if run.is_over_budget and spending.has_paused(run) else run.paused
        command = f"orch resume --run {run.run_id}" + " --confirm" * run.is_over_budget
        yield {"kind": "paused", "task_id": None, "summary": why, "command": command}
    for outage in _outages(tx, run):
        name, until = outage.client.partition(" ")[0], iso(max(outage.until, tx.now))
        summary = f"{name} is away, and is tried again in {span(max(0, outage.until - tx.now))}: {outage.reason}"
        command = f"orch wait --run {run.run_id}"
        yield {"kind": "limited", "task_id": None, "summary": summary, "command": command, "until": until}
    if run.tip and (stalled := landings.stalled(tx, run)):
        why = "The tip fails its checks by itself." if stalled[0].status == "held" else "Nobody is landing it."
        if run.stuck and clip(run.stuck) != run.paused:
            why = run.stuck
        summary = clip(f"Waiting to land: {clip(', '.join(landing.name for landing in stalled), 200)}. {why}")
        yield {"kind": "landing", "task_id": None, "summary": summary, "command": f"orch merge --run {run.run_id}"}


def _awaited(question: Question) -> AwaitedAnswer:
    return {
        "question_id": question.question_id,
        "kind": question.kind,
        "task_id": question.task_id,
        "prompt": question.preview,
        "deadline_at": iso(question.deadline_at) if question.deadline_at else None,
    }


def _items(tx: Transaction, run_id: str, counts: dict[TaskStatus, int], *, is_held_up: bool) -> Iterator[Item]:
    def item(kind: Kind, task_id: str | None, summary: str | None, verb: str = "retry", flags: str = "") -> Item:
        command = f"orch {verb} --run {run_id} --task {task_id}{flags}" if task_id else "orch question list"
        return {"kind": kind, "task_id": task_id, "summary": summary, "command": command}

    def in_state(status: TaskStatus) -> list[Task]:
        return tasks.page(tx, run_id, status, 0, MAX_ITEMS) if counts[status] else []

    for setback in setbacks.standing(tx, run_id, MAX_ITEMS):
        summary = f"What fell due could not be done, and is tried again each minute: {setback.cause}"
        yield item("upkeep", setback.task_id, summary, flags=" --force")
    yield from map(_question_item, questions.open_to(tx, run_id, "leader", MAX_ITEMS) if counts["blocked"] else ())
    yield from (item("failed", task.task_id, task.summary) for task in in_state("failed"))
    abandoned = f"run_id = ? AND status = 'stale' AND NOT {_REPLACED_SOON} ORDER BY id LIMIT ?"
    for task in tx.all(Task, abandoned, run_id, MAX_ITEMS) if counts["stale"] else ():
        yield item("stale", task.task_id, f"{task.claimed_by} went silent.")
    yield from (item("parked", task.task_id, "Its question expired.") for task in in_state("parked"))
    yield from (item("ready", task.task_id, task.title, "dispatch") for task in in_state("ready"))
    for execution in executions.silent(tx, run_id, MAX_ITEMS) if counts["running"] else ():
        if (thread := tx.get(Thread, execution.thread_id)).status == "claimed":
            quiet = span(tx.now - (execution.active_at or execution.started_at))
            yield item("silent", thread.task_id, f"Its command has written nothing new for {quiet}.", "logs")
    if is_held_up:
        return
    old = "run_id = ? AND status = 'pending' AND created_at <= ? ORDER BY created_at LIMIT ?"
    for thread in tx.all(Thread, old, run_id, tx.now - UNCLAIMED_AFTER, MAX_ITEMS) if counts["dispatched"] else ():
        summary = f"Offered to {thread.assigned_to or 'anyone'} {span(tx.now - thread.created_at)} ago."
        summary += f" Its author, {thread.author}, cannot take it." * bool(thread.author)
        yield item("unclaimed", thread.task_id, summary, flags=" --force --to NAME")


def _question_item(question: Question) -> Item:
    form = question.asked()
    item: Item = {
        "kind": "question",
        "task_id": question.task_id,
        "summary": question.preview,
        "command": f"orch question answer {question.question_id} --answer {'OPTION' if form['options'] else 'TEXT'}",
        "question_id": question.question_id,
    }
    if form["body"]:
        item["body"] = clip(form["body"])
    if form["options"]:
        item["options"] = [option["id"] for option in form["options"]]
    return item


def only_the_leader_can_move(tx: Transaction, run: Run) -> bool:
    """Whether the run is stuck on the leader: nobody is at work, no person has been asked, and something is left."""
    counts = run.task_counts()
    if sum(counts[status] for status in states.MOVING) <= len(stuck := setbacks.standing(tx, run.run_id, MAX_ITEMS)):
        return bool(stuck or counts["failed"])
    stalled = sum(landing.kind == "result" for landing in landings.stalled(tx, run)) if run.tip else 0
    if run.is_over_budget:  # no loop will resume these
        stalled += tx.value(_AWAITING_A_LOOP, run.run_id)
    if counts["running"] > stalled or questions.open_to(tx, run.run_id, "human", 1):
        return False
    if counts["stale"] and tx.first(Task, f"run_id = ? AND status = 'stale' AND {_REPLACED_SOON}", run.run_id):
        return False
    if counts["dispatched"] and not run.paused and (_queue_is_moving(tx, run) or _outages(tx, run)):
        return False
    return bool(stalled) or any(counts[status] for status in _NEED_THE_LEADER)


def is_at_a_standstill(tx: Transaction, run: Run) -> bool:
    """Whether it is paused or its tip fails, with nothing live and no question open."""
    is_held = run.paused or (run.tip and landings.with_status(tx, run.run_id, "held", limit=1))
    return bool(is_held) and not questions.holding_up_tasks(tx, run.run_id, 1) and only_the_leader_can_move(tx, run)


def _queue_is_moving(tx: Transaction, run: Run) -> bool:
    """Whether a thread is new, or has only waited its turn: a worker has just finished one with the same assignee."""
    since = tx.now - UNCLAIMED_AFTER
    if tx.first(Thread, "run_id = ? AND status = 'pending' AND created_at > ?", run.run_id, since):
        return True
    sql = """
        SELECT 1 FROM threads f WHERE f.run_id = ? AND f.finished_at > ? AND f.status <> 'cancelled' AND EXISTS (
            SELECT 1 FROM threads p WHERE p.status = 'pending'
            AND p.assigned_to = f.assigned_to AND f.run_id IN ('', p.run_id)
        ) LIMIT 1"""
    return bool(tx.value(sql, run.run_id, since))
