"""`orch audit`"""

from orch_inbox.clock import iso
from orch_inbox.core.kinds import Act
from orch_inbox.core.records import Run
from orch_inbox.core.tables import audit
from orch_inbox.errors import invalid
from orch_inbox.options import switch
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Cursor, Limit, RunId
from orch_inbox.typing_lite import Annotated, TypedDict

NewestFirst = Annotated[bool, switch("Start from the latest record.")]
Lines = Annotated[bool, switch("Print every record, one JSON object a line.")]


class EntryView(TypedDict):
    audit_id: int
    type: Act
    at: str
    actor: str
    via: str
    run_id: str | None
    task_id: str | None
    thread_id: str | None
    question_id: str | None
    prompt: str | None
    summary: str | None


class Trail(paging.Paged):
    events: list[EntryView]


def audit_(
    ctx: Context,
    *,
    run: RunId | None = None,
    jsonl: Lines = False,
    newest_first: NewestFirst = False,
    limit: Limit | None = None,
    cursor: Cursor = 0,
) -> Trail:
    """List every answer, refused answer, expiry, reopening and forced act: who, how and when.

    $ orch audit --run blog
    """
    if jsonl and ctx.terminal.json:
        raise invalid("give --jsonl or --json, not both")
    limit = (0 if jsonl else paging.ROWS) if limit is None else limit
    with ctx.read() as tx:
        run_id = found.run_id if run and (found := tx.find(Run, run)) else run  # it may have been deleted
        entries = audit.page(tx, run_id, cursor, paging.to_read(limit), newest_first=newest_first)
        total = audit.count(tx, run_id)
    rows = [(entry.audit_id, _view(entry)) for entry in entries]
    return paging.page(rows, limit, total, lambda shown, paged: Trail({"events": shown, **paged}))


def _view(entry: audit.Entry) -> EntryView:
    return {
        "audit_id": entry.audit_id,
        "type": entry.type,
        "at": iso(entry.at),
        "actor": entry.actor,
        "via": entry.via,
        "run_id": entry.run_id,
        "task_id": entry.task_id,
        "thread_id": entry.thread_id,
        "question_id": entry.question_id,
        "prompt": entry.prompt,
        "summary": entry.summary,
    }
