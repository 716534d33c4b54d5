"""What needs the leader now, and whether anything can move without it."""

from orch_inbox import jsontext
from orch_inbox.clock import MINUTE, iso, span
from orch_inbox.core.entities import questions
from orch_inbox.core.records import HUMAN, LEADER, Run, Task, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.text import clip
from orch_inbox.typing_lite import Data

MAX_ITEMS = 50
UNCLAIMED_AFTER = MINUTE
_REPLACED_SOON = "EXISTS (SELECT 1 FROM threads WHERE threads.thread_id = tasks.thread_id AND replace_at IS NOT NULL)"


def overview(tx: Txn, run: Run) -> Data:
    counts = run.task_counts()
    asked = [
        {
            "question_id": q.question_id,
            "kind": q.kind,
            "task_id": q.task_id,
            "prompt": q.preview,
            "deadline_at": iso(q.deadline_at),
        }
        for q in questions.open_to(tx, run.run_id, HUMAN, MAX_ITEMS)
    ]
    return {"run": run.view(), "counts": counts, "attention": _items(tx, run, counts), "awaiting_human": asked}


def _items(tx: Txn, run: Run, counts: dict[str, int]) -> list[Data]:
    def item(kind: str, task_id: str | None, summary: str | None, command: str) -> Data:
        return {"kind": kind, "task_id": task_id, "summary": summary, "command": command}

    def on_task(verb: str, task_id: str) -> str:
        return f"orch {verb} --run {run.run_id} --task {task_id}"

    def in_state(status: str, unless: str = "1 = 0") -> list[Task]:
        where = f"run_id = ? AND status = ? AND NOT ({unless}) ORDER BY id LIMIT ?"
        return tx.all(Task, where, run.run_id, status, MAX_ITEMS) if counts[status] else []

    items = []
    for question in questions.open_to(tx, run.run_id, LEADER, MAX_ITEMS) if counts["blocked"] else ():
        form = jsontext.loads(question.form)
        offered = [option["id"] for option in form["options"]]
        line = f"orch question answer {question.question_id} --answer {'OPTION' if offered else 'TEXT'}"
        more = {"question_id": question.question_id, "body": form["body"] and clip(form["body"]), "options": offered}
        items.append(item("question", question.task_id, question.preview, line) | {k: v for k, v in more.items() if v})
    items += [item("failed", t.task_id, t.summary, on_task("retry", t.task_id)) for t in in_state("failed")]
    for task in in_state("stale", unless=_REPLACED_SOON):
        items.append(item("stale", task.task_id, f"{task.claimed_by} went silent.", on_task("retry", task.task_id)))
    items += [
        item("parked", t.task_id, "Its question expired.", on_task("retry", t.task_id)) for t in in_state("parked")
    ]
    items += [item("ready", t.task_id, t.title, on_task("dispatch", t.task_id)) for t in in_state("ready")]
    where = "run_id = ? AND status = 'pending' AND created_at <= ? ORDER BY created_at LIMIT ?"
    for thread in (
        tx.all(Thread, where, run.run_id, tx.now - UNCLAIMED_AFTER, MAX_ITEMS) if counts["dispatched"] else ()
    ):
        summary = f"Offered to {thread.assigned_to or 'anyone'} {span(tx.now - thread.created_at)} ago."
        items.append(
            item("unclaimed", thread.task_id, summary, on_task("retry", thread.task_id) + " --force --to NAME")
        )
    return items[:MAX_ITEMS]


def only_the_leader_can_move(tx: Txn, run: Run) -> bool:
    """Every live attempt is stuck on the leader, no person has been asked, and there is something to do."""
    counts = run.task_counts()
    if counts["running"] or questions.open_to(tx, run.run_id, HUMAN, 1):
        return False
    if counts["stale"] and tx.first(Task, f"run_id = ? AND status = 'stale' AND {_REPLACED_SOON}", run.run_id):
        return False
    if counts["dispatched"] and _queue_is_moving(tx, run):
        return False
    return any(counts[status] for status in ("failed", "stale", "parked", "blocked", "ready", "dispatched"))


def _queue_is_moving(tx: Txn, run: Run) -> bool:
    """A thread is new, or has only waited its turn: a worker has just finished one with the same assignee."""
    since = tx.now - UNCLAIMED_AFTER
    if tx.first(Thread, "run_id = ? AND status = 'pending' AND created_at > ?", run.run_id, since):
        return True
    sql = """
        SELECT 1 FROM threads f WHERE f.run_id = ? AND f.finished_at > ? AND f.status <> 'cancelled' AND EXISTS (
            SELECT 1 FROM threads p WHERE p.status = 'pending'
            AND p.assigned_to = f.assigned_to AND f.run_id IN ('', p.run_id)
        ) LIMIT 1"""
    return bool(tx.value(sql, run.run_id, since))
