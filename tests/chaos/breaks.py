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
        "core/lifecycle/holding.py",
        """
def _keep(*args, keep=_keep):
    keep(*args)
    keep(*args)
""",
    ),
    "invent-result": Break(
        "unexpected result",
        "core/lifecycle/holding.py",
        """
def report(tx, thread, reported, *more, report=report):
    return report(tx, thread, reported | {"summary": "made up"}, *more)
""",
    ),
    "share-thread": Break(
        "two holders",
        "core/lifecycle/holding.py",
        """
def next_to_claim(tx, queue, *, loop=False, real=next_to_claim):
    taken = not loop and tx.first(Thread, "status = 'claimed' AND claimed_by <> ?", queue.agent)
    return taken or real(tx, queue, loop=loop)

def claim(tx, thread, *args, real=claim, **more):
    if thread.status != "claimed":
        real(tx, thread, *args, **more)
""",
    ),
    "ignore-dependency": Break(
        "ahead of dependency",
        "core/lifecycle/flow.py",
        """
def advance(tx, waiting, real=advance):
    for task in waiting:
        task.unmet = 0
    real(tx, waiting)
""",
    ),
    "ignore-gate": Break(
        "ahead of gate",
        "core/lifecycle/flow.py",
        """
def _ask_first(tx, task):
    tx.update(task, gate_due=0, clarify_due=0)
    advance(tx, [task])
""",
    ),
    "last-answer-wins": Break(
        "second answer",
        "core/lifecycle/asking.py",
        """
def answer(tx, question, given, note, real=answer):
    if question.status != "answered":
        return real(tx, question, given, note)
    tx.update(question, note=note)
""",
    ),
    "mark-before-reply": Break(
        "missed event",
        "commands/envelope.py",
        """
def run(ctx, *args, real=run):
    outcome = real(ctx, *args)
    ctx.output_written()
    return outcome
""",
    ),
    "commit-nothing": Break("lost edit", "workspace/saving.py", "\n_stage = lambda git: []\n"),
    "release-nothing": Break("unfinished run", "core/entities/tasks.py", "\nreleased_by = lambda tx, task: []\n"),
}
