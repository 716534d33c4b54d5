"""Who answered, refused, reopened or forced what. Written in the transaction of the act itself."""

from orch_inbox.clock import iso
from orch_inbox.core.records import Question, Run, Task
from orch_inbox.core.txn import Txn
from orch_inbox.text import clip
from orch_inbox.typing_lite import Data


def record(tx: Txn, act: str, about: Question | Task | Run, summary: str | None = None) -> None:
    row = {name: getattr(about, name, None) for name in ("run_id", "task_id", "thread_id", "question_id")}
    prompt = about.preview if isinstance(about, Question) else None
    who = {"type": act, "at": tx.now, "actor": tx.actor, "via": tx.via}
    tx.insert("audit", [who | row | {"prompt": prompt, "summary": summary and clip(summary)}])


def view(row: Data) -> Data:
    return row | {"at": iso(row["at"])}
