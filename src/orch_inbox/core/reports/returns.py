"""What an author is told when its result comes back, from the queue or from a review."""

from orch_inbox.core.records import Landing, Question, Thread
from orch_inbox.core.tables import landings
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import ErrorView, OrchError
from orch_inbox.text import clip
from orch_inbox.typing_lite import TypedDict

_LOOKED_AT, _TOLD, _FILES = 200, 20, 20
_AGAIN = "run `done` again, with a summary of the whole task"


class Landed(TypedDict):
    task_id: str | None
    summary: str
    files: list[str]


def conflict(landing: Landing, files: list[str]) -> OrchError:
    what = f"{landing.name} conflicts with what has landed, in {', '.join(files[:5])}"
    return OrchError("merge_conflict", what, files=files)


def refusal(tx: Transaction, thread: Thread, landing: Landing) -> ErrorView:
    """Why it could not land, with what has landed meanwhile."""
    why = landing.why_returned()
    if "landed_since" not in why["details"]:  # it is stored once the worktree has been brought up to date
        why["details"]["landed_since"] = _landed_since(tx, thread)
    todo = (
        "Resolve the conflict, keeping what both sides intend," if why["code"] == "merge_conflict" else "Put it right"
    )
    why["hint"] = f"The thread is still yours, and all that has landed is merged into your folder. {todo} and {_AGAIN}."
    if why["code"] == "check_failed" and (ignored := thread.what_was_saved().get("ignored")):
        why["hint"] = f"{why['hint']} The check ran without these files, which git ignores: {', '.join(ignored[:10])}"
    return why


def in_words(why: ErrorView) -> str:
    lines = [f"It could not land: {why['message']}.", why["hint"] or ""]
    if landed := why["details"]["landed_since"]:
        lines += ["", "What landed meanwhile:", *map(_line, landed)]
    if output := why["details"].get("output"):
        lines += ["", "The output ended:", *(f"> {line}" for line in output.splitlines())]
    return "\n".join(lines)


def changes_in_words(review: Question) -> str:
    note = review.note or "There was no note. Ask what is wanted, with `inbox ask`."
    return f"{review.answered_by} has reviewed it, and asks for changes:\n{note}\n\nMake them, and {_AGAIN}."


def _line(landed: Landed) -> str:
    files = f" ({', '.join(landed['files'])})" if landed["files"] else ""
    return f"- {landed['task_id'] or 'The base'}: {' '.join(landed['summary'].split())}{files}"


def _landed_since(tx: Transaction, thread: Thread) -> list[Landed]:
    """If there are too many to tell, those that changed the same files are told."""
    ours = set(thread.handed_over().get("files", ()))
    found = [_landed(tx, landing, ours) for landing in landings.since(tx, thread, _LOOKED_AT)]
    told = sorted(range(len(found)), key=lambda at: ours.isdisjoint(found[at]["files"]))[:_TOLD]
    return [found[at] for at in sorted(told, reverse=True)]


def _landed(tx: Transaction, landing: Landing, ours: set[str]) -> Landed:
    if landing.kind == "base":
        return {"task_id": None, "summary": f"Its new commits, up to {(landing.offered or '')[:12]}.", "files": []}
    if landing.kind == "revert":
        return {"task_id": landing.task_id, "summary": "It was cancelled, and its work reverted.", "files": []}
    theirs = tx.get(Thread, landing.thread_id)
    files = sorted(theirs.handed_over().get("files", ()), key=lambda name: name not in ours)
    return {"task_id": landing.task_id, "summary": clip(theirs.summary or "", 300), "files": files[:_FILES]}
