"""Lists that fit an agent's context."""

from orch_inbox import jsontext
from orch_inbox.core.transaction import ALL
from orch_inbox.text import PREVIEW, clip
from orch_inbox.typing_lite import Any, Callable, Data, NotRequired, Sequence, TypedDict, TypeVar, cast

ROWS = 50
_BUDGET = 29_000  # Claude Code cuts a command's output at 30,000 characters
_WIDTHS = (PREVIEW, 300, 120, 60, 30)
_PROSE = frozenset(("goal", "title", "summary", "body", "prompt", "description", "note", "answer", "concerns", "cause"))
_SIDE_LISTS = ("attention", "awaiting_human", "live")
_WORTH_REPEATING = 60

Line = TypeVar("Line")
Reply = TypeVar("Reply")


class Page(TypedDict):
    total: int
    next: str | None


class Paged(TypedDict):
    page: Page
    more: NotRequired[bool]  # the list is cut, and there is no cursor to go on from


def to_read(limit: int) -> int:
    """One more than will be shown, which tells whether there is a next page."""
    return limit + 1 if limit else ALL


def page(
    rows: Sequence[tuple[int | None, Line]], limit: int, total: int | None, reply: Callable[[list[Line], Paged], Reply]
) -> Reply:
    """Make a reply of as many rows as fit.

    Each row comes with the cursor that goes on after it, or None in the reply of a call that changes things.
    """
    shown = rows[: limit or None]
    while True:
        cursor = shown[-1][0] if len(shown) < len(rows) else None
        paged: Paged = {
            "page": {"total": len(shown) if total is None else total, "next": str(cursor) if cursor else None}
        }
        if len(shown) < len(rows) and not cursor:
            paged["more"] = True
        data, fits = _fit(cast(Data, reply([row for _, row in shown], paged)), limit)
        if fits or len(shown) <= 1:
            return cast(Reply, data)
        shown = shown[: len(shown) * 2 // 3]


def fit(reply: Reply) -> Reply:
    return cast(Reply, _fit(cast(Data, reply), ROWS)[0])


def _without_repeats(data: Data) -> Data:
    """Many tasks may fail with one long text. It is given for the first of them, and for the second, to show that."""
    seen: dict[str, list[str]] = {}

    def once(row: Data) -> Data:
        has_failed = (row.get("kind") or row.get("status") or row.get("type")) in ("failed", "task_failed")
        if not has_failed or len(summary := row.get("summary") or "") < _WORTH_REPEATING:
            return row
        first = seen.setdefault(summary, [])
        first += [row["task_id"]] * (len(first) < 2 and row["task_id"] not in first)
        return row if row["task_id"] in first else row | {"summary": f"The same as {first[0]}."}

    return data | {key: [once(row) for row in data[key]] for key in ("events", "tasks", "attention") if data.get(key)}


def _fit(data: Data, limit: int) -> tuple[Data, bool]:
    """Clip prose no more than it takes. Whoever asks for more rows than the default gets room for them."""
    if limit and data.get("counts", {}).get("failed", 0) > 2:
        data = _without_repeats(data)
    for width in _WIDTHS:
        clipped = _clipped(data, width, prose=False)
        if not limit or len(jsontext.dumps(clipped)) <= _BUDGET * max(1, limit / ROWS):
            return clipped, True
    longest = max(_SIDE_LISTS, key=lambda key: len(data.get(key, ())))
    if (length := len(data.get(longest, ()))) > 5:
        return _fit(data | {longest: data[longest][: length // 2]}, limit)
    return clipped, False


def _clipped(value: Any, width: int, *, prose: bool) -> Any:
    if isinstance(value, dict):
        return {key: inner and _clipped(inner, width, prose=key in _PROSE) for key, inner in value.items()}
    if isinstance(value, list):
        most = width // 10 if prose else len(value)
        rest = [f"… [{len(value) - most} more]"] if len(value) > most else []
        return [_clipped(inner, width, prose=prose) for inner in value[:most]] + rest
    return clip(value, width) if prose and isinstance(value, str) else value
