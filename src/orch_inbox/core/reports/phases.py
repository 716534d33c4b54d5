"""How far a run's phases have come. A phase is the tasks that name it."""

from orch_inbox.core import states
from orch_inbox.core.records import Task
from orch_inbox.core.tables import tasks
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Literal, Sequence

Ending = Literal["done", "done_with_concerns", "skipped"]


def members(tx: Transaction, run_id: str, names: Sequence[str]) -> dict[str, list[Task]]:
    found = tasks.with_a_phase(tx, run_id)
    return {name: [task for task in found if task.phase == name] for name in names}


def ending(phase: Sequence[Task]) -> Ending | None:
    """How a phase ended, if it has. One with a team stands or falls with that team."""
    if not all(task.has_status(*states.FINISHED) for task in phase):
        return None
    if not any(task.status == "done" for task in [task for task in phase if task.team] or phase):
        return "skipped"
    clean = all(task.status == "done" and not task.concern_list() and not task.in_turn for task in phase)
    return "done" if clean else "done_with_concerns"
