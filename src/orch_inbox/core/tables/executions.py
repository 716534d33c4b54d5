"""Each start of a loop's command for a thread, and how it ended."""

from orch_inbox.core.kinds import Ending
from orch_inbox.core.records import Thread
from orch_inbox.core.row import GENERATED, Row
from orch_inbox.core.transaction import Transaction


class Execution(Row):
    TABLE, KEY = "executions", "execution_id"

    execution_id: int = GENERATED
    task: int
    thread_id: str
    loop_id: str
    client: str | None
    started_at: int
    ended_at: int | None = None  # it stays unset if the loop dies
    ending: Ending | None = None
    exit_status: int | None = None


def begin(tx: Transaction, thread: Thread, loop_id: str, client: str | None) -> Execution:
    return tx.create(
        Execution(task=thread.task, thread_id=thread.thread_id, loop_id=loop_id, client=client, started_at=tx.now)
    )


def end(tx: Transaction, execution: Execution, ending: Ending, exit_status: int | None) -> None:
    sql = "UPDATE executions SET ended_at = ?, ending = ?, exit_status = ? WHERE execution_id = ?"
    tx.execute(sql, tx.now, ending, exit_status, execution.execution_id)


def of_task(tx: Transaction, task: int) -> list[Execution]:
    return tx.all(Execution, "task = ? ORDER BY execution_id", task)
