"""What was posted and what was heard, kept in the database so that a restart repeats neither.

A post is about one version of a question: an open one asks it, and an expired one says that its task is parked.
It is live until the question has moved on and the message says so. Searches for work read only live rows.
"""

from dataclasses import dataclass

from orch_inbox.core.records import Question
from orch_inbox.core.transaction import Transaction
from orch_inbox.typing_lite import Any

QUESTION, NOTICE = "question", "notice"


@dataclass(frozen=True)
class Post:
    question_id: str
    version: int
    kind: str
    channel: str
    sent_at: int
    ts: str | None = None  # None until Slack has confirmed it
    closed_at: int | None = None

    @property
    def ref(self) -> str:
        """Its name inside the message, by which a click or a search finds it even if `ts` was never saved."""
        return f"{self.question_id}:{self.version}"


_THIS = "question_id = ? AND version = ?"
_SAME = "questions.question_id = slack_posts.question_id AND questions.version = slack_posts.version"


def _posts(tx: Transaction, where: str, *params: Any) -> list[Post]:
    return [Post(**row) for row in tx.rows(f"SELECT * FROM slack_posts WHERE {where}", *params)]


def _post(tx: Transaction, where: str, *params: Any) -> Post | None:
    return next(iter(_posts(tx, f"{where} LIMIT 1", *params)), None)


def named(tx: Transaction, ref: str) -> Post | None:
    question_id, _, version = ref.partition(":")
    return _post(tx, _THIS, question_id, int(version)) if version.isdecimal() else None


def at(tx: Transaction, channel: str, ts: str) -> Post | None:
    return _post(tx, "ts = ? AND channel = ?", ts, channel)


def asking(tx: Transaction) -> list[Post]:
    return _posts(tx, "closed_at IS NULL AND kind = ? ORDER BY sent_at", QUESTION)


def unconfirmed(tx: Transaction) -> Post | None:
    return _post(tx, "ts IS NULL")


def outdated(tx: Transaction) -> Post | None:
    return _post(tx, f"closed_at IS NULL AND NOT EXISTS (SELECT 1 FROM questions WHERE {_SAME}) ORDER BY sent_at")


def unposted(tx: Transaction) -> Question | None:
    new = f"NOT EXISTS (SELECT 1 FROM slack_posts WHERE {_SAME}) ORDER BY seq"
    to_ask = tx.first(Question, f"status = 'open' AND audience = ? AND {new}", "human")
    return to_ask or tx.first(Question, f"status = 'expired' AND task IS NOT NULL AND {new}")


def question_of(tx: Transaction, post: Post) -> Question | None:
    """None once its run is deleted."""
    return tx.first(Question, "question_id = ?", post.question_id)


def begin(tx: Transaction, question: Question, channel: str) -> Post:
    kind = QUESTION if question.status == "open" else NOTICE
    post = Post(question.question_id, question.version, kind, channel, tx.now)
    sql = "INSERT INTO slack_posts (question_id, version, kind, channel, sent_at) VALUES (?, ?, ?, ?, ?)"
    tx.execute(sql, post.question_id, post.version, post.kind, post.channel, post.sent_at)
    return post


def confirm(tx: Transaction, post: Post, ts: str) -> None:
    tx.execute(f"UPDATE slack_posts SET ts = ? WHERE {_THIS}", ts, post.question_id, post.version)
    if post.kind == QUESTION:  # it may have been settled since; if it was reopened, a later post is its reference
        sql = "UPDATE questions SET channel_ref = ? WHERE question_id = ? AND (version = ? OR status <> 'open')"
        tx.execute(sql, ts, post.question_id, post.version)


def forget(tx: Transaction, post: Post) -> None:
    tx.execute(f"DELETE FROM slack_posts WHERE {_THIS}", post.question_id, post.version)


def close(tx: Transaction, post: Post) -> None:
    tx.execute(f"UPDATE slack_posts SET closed_at = ? WHERE {_THIS}", tx.now, post.question_id, post.version)


def is_new(tx: Transaction, response: str) -> bool:
    """True once for each click or reply."""
    return bool(tx.execute("INSERT INTO slack_attempts (attempt) VALUES (?) ON CONFLICT DO NOTHING", response))
