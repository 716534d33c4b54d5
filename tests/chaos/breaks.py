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
    "release-nothing": Break("unfinished run", "core/tables/tasks.py", "\nreleased_by = lambda tx, task: []\n"),
}
