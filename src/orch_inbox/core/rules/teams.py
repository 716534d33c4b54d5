"""A team of tasks that all failed side by side gets one more round, one task at a time."""

from orch_inbox.core.records import Run, Task
from orch_inbox.core.rules import controls, edits
from orch_inbox.core.tables import tasks
from orch_inbox.core.transaction import Transaction

_NOTE = "The tasks of this team all failed when run side by side. They now run one at a time."


def try_in_turn(tx: Transaction, run_id: str, team: str) -> None:
    # In order of depth, each is put after a task that cannot depend on it, so no cycle can form.
    members = sorted(tasks.of_team(tx, run_id, team), key=lambda task: (task.depth, task.id))
    links = [
        (task, [*after, before.task_id])
        for before, task in zip(members, members[1:], strict=False)  # noqa: RUF007
        if before.task_id not in (after := tasks.spec(tx, task.id).get("after", ()))
    ]
    if not links:  # they have already run one at a time
        return
    below = [other for task in members for other in tasks.downstream(tx, task, stop_at=["cancelled"])]
    if any(other.team != team and other.status != "waiting" for other in below):  # it would have to be done again
        return
    for task in members:
        task.in_turn = 1
    tx.save_all(members)
    for task, after in links:
        edits.edit(tx, tx.get(Run, run_id), task, {"after": after}, (), confirmed=False)
    controls.start_again(tx, tx.get(Task, members[0].id), None, _NOTE, fresh=False)
