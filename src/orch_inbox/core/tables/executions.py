"""Each start of a loop's command for a thread: its session, what it is doing, what it has used, and how it ended."""

from orch_inbox.core.records import Execution, Thread
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Sequence

_CHANGING = (
    *("session", "activity", "active_at", "silent_at", "denied", "ended_at", "ending", "exit_status"),
    *("input_tokens", "output_tokens", "cost"),
)


def begin(tx: Transaction, thread: Thread, loop_id: str, client: str, folder: str, session: str | None) -> Execution:
    return tx.create(
        Execution(
            task=thread.task,
            run_id=thread.run_id,
            thread_id=thread.thread_id,
            loop_id=loop_id,
            client=client,
            folder=folder,
            session=session,
            started_at=tx.now,
        )
    )


def save(tx: Transaction, execution: Execution) -> None:
    sql = f"UPDATE executions SET {' = ?, '.join(_CHANGING)} = ? WHERE execution_id = ?"
    tx.execute(sql, *(getattr(execution, name) for name in _CHANGING), execution.execution_id)


def of_task(tx: Transaction, task: int) -> list[Execution]:
    return tx.all(Execution, "task = ? ORDER BY execution_id", task)


def of_tasks(tx: Transaction, tasks: Sequence[int]) -> list[Execution]:
    rows = tx.rows_for("SELECT * FROM executions WHERE task IN ({})", tasks)
    return sorted(map(Execution.read, rows), key=lambda execution: execution.execution_id)


def silent(tx: Transaction, run_id: str, limit: int) -> list[Execution]:
    return tx.all(Execution, "run_id = ? AND silent_at IS NOT NULL AND silent_at <= ? LIMIT ?", run_id, tx.now, limit)


def with_denials(tx: Transaction, run_id: str, limit: int) -> list[Execution]:
    return tx.all(Execution, "run_id = ? AND denied IS NOT NULL LIMIT ?", run_id, limit)


def any_without_a_cost(tx: Transaction, run_id: str) -> bool:
    return bool(tx.first(Execution, "run_id = ? AND cost IS NULL AND output_tokens > 0", run_id))
