"""A run's tasks as a graph."""

from orch_inbox.commands import paging
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import Cursor, Limit, RunId
from orch_inbox.core import graphs
from orch_inbox.core.entities import runs, tasks
from orch_inbox.core.records import Task
from orch_inbox.options import switch
from orch_inbox.typing_lite import Annotated, Data

Mermaid = Annotated[bool, switch("As a Mermaid flowchart, of all tasks unless --limit says otherwise.")]
_FILLS = {
    "done": "#bbf7d0",
    "running": "#a5f3fc",
    "blocked": "#fde68a",
    "failed": "#fecaca",
    "stale": "#fecaca",
    "parked": "#fecaca",
}


def graph(
    ctx: Context, *, run: RunId | None = None, mermaid: Mermaid = False, limit: Limit | None = None, cursor: Cursor = 0
) -> Data:
    """Draw the tasks, their states and what each waits for.

    $ orch graph --run blog
    $ orch graph --run blog --mermaid
    """
    limit = (0 if mermaid else paging.ROWS) if limit is None else limit
    with ctx.read() as tx:
        found = runs.named_or_newest(tx, run)
        listed = tx.all(Task, "run_id = ? AND id > ? ORDER BY id LIMIT ?", found.run_id, cursor, paging.to_read(limit))
        after = tasks.edges(tx, found.run_id, cursor, listed[-1].id) if listed else {}
    stage = graphs.stages({task.task_id: after.get(task.task_id, ()) for task in listed})
    rows = [
        (
            t.id,
            {
                "task_id": t.task_id,
                "title": t.title,
                "status": t.status,
                "stage": stage[t.task_id],
                "after": after.get(t.task_id, [])[: limit or None],
            },
        )
        for t in listed
    ]
    reply = paging.page("tasks", rows, limit, sum(found.task_counts().values()), run=found.view())
    if mermaid:
        reply["mermaid"] = _flowchart(reply.pop("tasks"))
    return reply


def _flowchart(rows: list[Data]) -> str:
    """Nodes are numbered, since a task may be called `end`. Only names and states go in, so nothing needs escaping."""
    node = {row["task_id"]: f"n{number}" for number, row in enumerate(rows)}
    lines = ["flowchart TD"]
    lines += [f'  {node[row["task_id"]]}["{row["task_id"]}: {row["status"]}"]:::{row["status"]}' for row in rows]
    lines += [f"  {node[other]} --> {node[row['task_id']]}" for row in rows for other in row["after"] if other in node]
    lines += [
        f"  classDef {status} fill:{_FILLS.get(status, '#e5e7eb')},color:#111"
        for status in dict.fromkeys(row["status"] for row in rows)
    ]
    return "\n".join(lines)
