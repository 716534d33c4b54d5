"""`orch graph`"""

from orch_inbox.core import views
from orch_inbox.core.states import TaskStatus
from orch_inbox.core.tables import runs, tasks
from orch_inbox.options import switch
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Cursor, Limit, RunId
from orch_inbox.typing_lite import Annotated, NotRequired, TypedDict

Mermaid = Annotated[bool, switch("As a Mermaid flowchart, of all tasks unless --limit says otherwise.")]

_FILLS: dict[TaskStatus, str] = {
    "done": "#bbf7d0",
    "running": "#a5f3fc",
    "blocked": "#fde68a",
    "failed": "#fecaca",
    "stale": "#fecaca",
    "parked": "#fecaca",
}


class Node(TypedDict):
    task_id: str
    title: str
    status: TaskStatus
    stage: int
    after: list[str]


class Graph(paging.Paged):
    run: views.RunView
    tasks: NotRequired[list[Node]]
    mermaid: str | None


def graph(
    ctx: Context, *, run: RunId | None = None, mermaid: Mermaid = False, limit: Limit | None = None, cursor: Cursor = 0
) -> Graph:
    """Draw the tasks, their states and what each waits for.

    $ orch graph --run blog
    $ orch graph --run blog --mermaid
    """
    limit = (0 if mermaid else paging.ROWS) if limit is None else limit
    with ctx.read() as tx:
        found = runs.named_or_newest(tx, run)
        listed = tasks.page(tx, found.run_id, None, cursor, paging.to_read(limit))
        after = tasks.edges(tx, found.run_id, cursor, listed[-1].id) if listed else {}
    rows: list[tuple[int, Node]] = []
    for t in listed:
        needs = after.get(t.task_id, [])[: limit or None]
        rows.append(
            (t.id, {"task_id": t.task_id, "title": t.title, "status": t.status, "stage": t.depth, "after": needs})
        )
    total = sum(found.task_counts().values())
    reply = paging.page(
        rows,
        limit,
        total,
        lambda nodes, paged: Graph({"run": views.run(found), "tasks": nodes, "mermaid": None, **paged}),
    )
    if mermaid:
        reply["mermaid"] = _flowchart(reply.pop("tasks"))
    return reply


def _flowchart(rows: list[Node]) -> str:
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
