"""Finding words in what tasks asked, what came of them, and what was said on the way. The newest come first."""

from orch_inbox import jsontext
from orch_inbox.core.records import Task
from orch_inbox.core.tables import files
from orch_inbox.core.transaction import ALL, Transaction
from orch_inbox.typing_lite import Callable, Data, Iterator, Literal, Sequence, TypedDict

Kind = Literal["task", "result", "message", "question", "file"]

_AT_ONCE, _AROUND = 200, 80


class Match(TypedDict):
    run_id: str | None
    task_id: str | None
    kind: Kind
    snippet: str


class _Source:
    def __init__(
        self, table: str, key: str, columns: Sequence[str], read: Callable[[Data], tuple[Kind, Sequence[str | None]]]
    ) -> None:
        self.table, self.key, self.columns, self.read = table, key, columns, read


def _of_a_spec(row: Data) -> tuple[Kind, Sequence[str | None]]:
    spec = jsontext.loads(row["spec"])
    return "task", [spec.get("title"), spec.get("body")]


def _of_a_message(row: Data) -> tuple[Kind, Sequence[str | None]]:
    concerns = jsontext.loads(row["extras"]).get("concerns", ()) if row["extras"] else ()
    return "result" if row["kind"].endswith("result") else "message", [row["summary"], row["body"], *concerns]


def _of_a_question(row: Data) -> tuple[Kind, Sequence[str | None]]:
    form, answer = jsontext.loads(row["form"]), row["answer"] and jsontext.loads(row["answer"])
    return "question", [form["prompt"], form["body"], answer if isinstance(answer, str) else None, row["note"]]


_SOURCES = (
    _Source("task_specs", "task", ["spec"], _of_a_spec),
    _Source("messages", "message_id", ["summary", "body", "extras"], _of_a_message),
    _Source("questions", "seq", ["form", "answer", "note"], _of_a_question),
)


def find(tx: Transaction, words: Sequence[str], path: str | None, run_id: str | None, limit: int) -> list[Match]:
    """A match has every word, in any letter case. With a path, it is about a task that changed that file or folder."""
    changed = files.tasks_that_changed(tx, path) if path else None
    if changed is not None and not words:
        return [match for _, match in zip(range(limit), _files(tx, changed, run_id), strict=False)]
    found: list[tuple[int, Match]] = []
    for source in _SOURCES:
        rows = (row for row in _candidates(tx, source, words, run_id) if changed is None or row["task"] in changed)
        matches = (match for row in rows if (match := _match(tx, source, row, words)))
        found += [match for _, match in zip(range(limit), matches, strict=False)]
    return [match for _, match in sorted(found, key=lambda pair: -pair[0])[:limit]]


def _files(tx: Transaction, changed: dict[int, str], run_id: str | None) -> Iterator[Match]:
    for task in (tx.get(Task, id) for id in sorted(changed, reverse=True)):
        if run_id in (None, task.run_id):
            snippet = f"{changed[task.id]}: {task.summary or task.title}"[: 3 * _AROUND]
            yield {"run_id": task.run_id, "task_id": task.task_id, "kind": "file", "snippet": snippet}


def _candidates(tx: Transaction, source: _Source, words: Sequence[str], run_id: str | None) -> Iterator[Data]:
    """The database knows the cases of ASCII only, and sees the JSON around a text, so `_match` has the last word."""
    tests, params = [], []
    for word in words:
        spellings = {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}
        patterns = ["%" + "".join("%" if char in '"\\' else char for char in each) + "%" for each in spellings]
        tests.append(" OR ".join(f"{column} {tx.store.LIKE} ?" for column in source.columns for _ in patterns))
        params += patterns * len(source.columns)
    if run_id:
        by_task = f"EXISTS (SELECT 1 FROM tasks WHERE id = {source.table}.task AND run_id = ?)"
        tests.append("run_id = ?" if source.table == "questions" else by_task)
    where, before = " AND ".join(f"({test})" for test in tests), ALL
    sql = f"SELECT * FROM {source.table} WHERE {source.key} < ? AND {where} ORDER BY {source.key} DESC LIMIT {_AT_ONCE}"
    while True:
        yield from (rows := tx.rows(sql, before, *params, *filter(None, [run_id])))
        if len(rows) < _AT_ONCE:
            return
        before = rows[-1][source.key]


def _match(tx: Transaction, source: _Source, row: Data, words: Sequence[str]) -> tuple[int, Match] | None:
    kind, parts = source.read(row)
    text = "\n".join(filter(None, parts))
    if not all(word.lower() in text.lower() for word in words):
        return None
    start = max(0, text.lower().index(words[0].lower()) - _AROUND)
    snippet = (
        "…" * bool(start)
        + " ".join(text[start : start + 3 * _AROUND].split())
        + "…" * (len(text) > start + 3 * _AROUND)
    )
    if not row["task"]:
        return row["asked_at"], {"run_id": row["run_id"], "task_id": None, "kind": kind, "snippet": snippet}
    task = tx.get(Task, row["task"])
    at = row.get("at") or row.get("asked_at") or task.changed_at
    return at, {"run_id": task.run_id, "task_id": task.task_id, "kind": kind, "snippet": snippet}
