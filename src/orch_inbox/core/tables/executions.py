"""Each start of a loop's command for a thread: its session, what it is doing, what it has used, and how it ended."""

from orch_inbox.core.records import Execution, Thread
from orch_inbox.core.transaction import Transaction
from orch_inbox.core.usage import Usage
from orch_inbox.typing_lite import Sequence

_CHANGING = ("session", "activity", "active_at", "silent_at", "denied", "ended_at", "ending", "exit_status")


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


def add_usage(tx: Transaction, execution: Execution, total: Usage) -> Usage:
    """Bring it up to that total, and return what was added. The row is read anew, as a write may have been undone."""
    [stored] = tx.all(Execution, "execution_id = ?", execution.execution_id)
    more = total.beyond(stored.usage)
    execution.input_tokens, execution.output_tokens, execution.cost = figures = (stored.usage + more).figures()
    sql = "UPDATE executions SET input_tokens = ?, output_tokens = ?, cost = ? WHERE execution_id = ?"
    tx.execute(sql, *figures, execution.execution_id)
    return more


def duration(tx: Transaction, execution: Execution) -> int:
    return (execution.ended_at or tx.now) - execution.started_at


def was_cut_off(execution: Execution) -> bool:
    """By an outage, or in the middle of a conversation by the end of its loop."""
    return execution.ending == "outage" or bool(execution.session and execution.ending in (None, "stopped"))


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
