"""Faults put into a copy of the source, to show that the checker can fail. Each is appended to one module."""

from typing import NamedTuple


class Break(NamedTuple):
    found_as: str
    module: str
    patch: str


BREAKS = {
    "forget-commit": Break(
        "lost result",
        "store/sqlite.py",
        """
import sys
if "done" in sys.argv:
    SqliteStore.commit = SqliteStore.rollback
""",
    ),
    "store-twice": Break(
        "duplicate result",
        "core/tables/messages.py",
        """
def add_report(*args, keep=add_report):
    keep(*args)
    keep(*args)
""",
    ),
    "invent-result": Break(
        "unexpected result",
        "core/rules/results.py",
        """
def record(tx, thread, reported, *more, record=record):
    return record(tx, thread, reported | {"summary": "made up"}, *more)
""",
    ),
    "share-thread": Break(
        "two holders",
        "core/rules/claims.py",
        """
def next_to_claim(tx, queue, keeper, real=next_to_claim):
    taken = keeper == "worker" and tx.first(Thread, "status = 'claimed' AND claimed_by <> ?", queue.agent)
    return taken or real(tx, queue, keeper)

def claim(tx, thread, *args, real=claim, **more):
    if thread.status != "claimed":
        real(tx, thread, *args, **more)
""",
    ),
    "ignore-dependency": Break(
        "ahead of dependency",
        "core/rules/progress.py",
        """
def advance(tx, waiting, real=advance):
    for task in waiting:
        task.unmet = 0
    real(tx, waiting)
""",
    ),
    "ignore-gate": Break(
        "ahead of gate",
        "core/rules/progress.py",
        """
def _ask_first(tx, task):
    task.gate_due = task.clarify_due = 0
    advance(tx, [task])
""",
    ),
    "last-answer-wins": Break(
        "second answer",
        "core/rules/answers.py",
        """
def answer(tx, question, given, note, real=answer):
    if question.status != "answered":
        return real(tx, question, given, note)
    question.note = note
    tx.save(question)
""",
    ),
    "mark-before-reply": Break(
        "missed event",
        "runtime/envelope.py",
        """
def run(ctx, *args, real=run):
    outcome = real(ctx, *args)
    ctx.output_written()
    return outcome
""",
    ),
    "commit-nothing": Break(
        "lost edit",
        "git/commits.py",
        "\nwrite_tree = lambda worktree, snapshot, paths, real=write_tree: real(worktree, snapshot, set())\n",
    ),
    "skip-the-check": Break(
        "unchecked tip",
        "landing/stack.py",
        "\nStack.checks = lambda self, count, real=Stack.checks: real(self, count)[: count - 1]\n",
    ),
    "land-twice": Break(
        "landed twice",
        "landing/stack.py",
        """
def _commit(self, top, theirs, parents, message, real=Stack._commit):
    return real(self, first := real(self, top, theirs, parents, message), theirs, [first], message)
Stack._commit = _commit
""",
    ),
    "land-nothing": Break(
        "lost landing",
        "landing/stack.py",
        "\nStack._commit = lambda self, top, theirs, *more, real=Stack._commit: real(self, top, top, *more)\n",
    ),
    "skip-the-review": Break("unreviewed landing", "core/rules/handover.py", "\nreviewer_of = lambda *args: None\n"),
    "land-the-withdrawn": Break(
        "withdrawn but landed",
        "landing/batch.py",
        """
from orch_inbox.core.records import Thread
from orch_inbox.git import commits
from orch_inbox.attempts import work

def _stack(self, offers, real=Batch._stack):
    stack = real(self, offers)
    with self._ctx.read() as tx:
        ended = tx.all(Thread, "run_id = ? AND status = 'cancelled' AND handover IS NOT NULL", self._run.run_id)
    for thread in ended if len(stack.commits) > 1 else ():
        top = stack.commits[-1]
        stack.commits[-1] = commits.commit_tree(self._git, top + "^{tree}", [top], work.message(thread, None))
    return stack
Batch._stack = _stack
""",
    ),
    "release-nothing": Break("unfinished run", "core/tables/tasks.py", "\nreleased_by = lambda tx, task: []\n"),
}
