"""Keeps the channel in step with the database. Each step is one call to Slack, between transactions."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from orch_inbox.clock import MINUTE, SECOND
from orch_inbox.core.records import Question
from orch_inbox.runtime.context import Context
from orch_inbox.slack import ledger, messages, responses
from orch_inbox.slack.api import Api, SlackError
from orch_inbox.slack.ledger import Post
from orch_inbox.slack.responses import Response
from orch_inbox.typing_lite import Data

_CLOCKS_DIFFER = 10 * MINUTE  # at most, between this machine and Slack
_TOO_MUCH = ("invalid_blocks", "msg_blocks_too_long", "msg_too_long")
# Trying again would not help, and would hold up every other message.
_OUT_OF_REACH = (
    "message_not_found",
    "thread_not_found",
    "cant_update_message",
    "edit_window_closed",
    "channel_not_found",
    "not_in_channel",
    "is_archived",
    "is_inactive",
)


class Mirror:
    def __init__(
        self, ctx: Context, api: Api, channel: str, bot: str, hear: Callable[[Context, Response], None]
    ) -> None:
        self._ctx = ctx
        self._api = api
        self._channel = channel
        self._bot = bot
        self._hear = hear
        self._missed = threading.Event()
        self._missed.set()
        self._unread: deque[Post] = deque()
        self._refusals: deque[tuple[Response, str]] = deque()

    def catch_up(self) -> None:
        """From any thread: replies may have been missed."""
        self._missed.set()
        self._ctx.connection.wake()

    def explain(self, response: Response, why: str) -> None:
        """From any thread: tell whoever tried, and nobody else."""
        self._refusals.append((response, why))
        self._ctx.connection.wake()

    def next_step(self) -> Callable[[], None] | None:
        with self._ctx.read() as tx:
            if post := ledger.unconfirmed(tx):
                return partial(self._find_or_forget, post)
            if self._missed.is_set():
                return self._list_unread
            if self._unread:  # before any post is closed, so that a reply that came too late is still audited
                return self._read_replies
            if post := ledger.outdated(tx):
                return partial(self._close, post, ledger.question_of(tx, post))
            if question := ledger.unposted(tx):
                return partial(self._post, question)
        return self._whisper if self._refusals else None

    def _post(self, question: Question) -> None:
        with self._ctx.write() as tx:
            post = ledger.begin(tx, question, self._channel)
        how = {"channel": post.channel, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        if post.kind == ledger.NOTICE:
            ts = self._api.call("chat.postMessage", **how, **messages.parked(post, question))["ts"]
        else:
            ts = self._send("chat.postMessage", how, partial(messages.asking, post, question))
        with self._ctx.write() as tx:
            ledger.confirm(tx, post, ts)

    def _find_or_forget(self, post: Post) -> None:
        """A crash or a lost reply left it unknown whether Slack has this post, and posts have no idempotency key."""
        oldest, ts = str((post.sent_at - _CLOCKS_DIFFER) // SECOND), None
        with _unless_out_of_reach():
            history = self._api.messages("conversations.history", channel=post.channel, oldest=oldest)
            ours = (message for message in history if message.get("bot_id") == self._bot and message.get("blocks"))
            ts = next((message["ts"] for message in ours if message["blocks"][0].get("block_id") == post.ref), None)
        with self._ctx.write() as tx:
            if ts:
                ledger.confirm(tx, post, ts)
            else:
                ledger.forget(tx, post)

    def _close(self, post: Post, question: Question | None) -> None:
        with _unless_out_of_reach():
            self._send(
                "chat.update", {"channel": post.channel, "ts": post.ts}, partial(messages.closed, post, question)
            )
        with self._ctx.write() as tx:
            ledger.close(tx, post)

    def _send(self, method: str, how: Data, render: Callable[..., Data]) -> str:
        try:
            return str(self._api.call(method, **how, **render())["ts"])
        except SlackError as error:
            if error.code not in _TOO_MUCH:
                raise
        return str(self._api.call(method, **how, **render(brief=True))["ts"])

    def _list_unread(self) -> None:
        with self._ctx.read() as tx:
            self._unread = deque(ledger.asking(tx))
            self._missed.clear()

    def _read_replies(self) -> None:
        post = self._unread[0]
        with _unless_out_of_reach():
            for message in self._api.messages("conversations.replies", channel=post.channel, ts=post.ts):
                if response := responses.from_reply(post.channel, message):
                    self._hear(self._ctx, response)
        self._unread.popleft()

    def _whisper(self) -> None:
        response, why = self._refusals.popleft()  # a courtesy, so it is tried once
        where = {"channel": response.channel, "user": response.user, "thread_ts": response.thread_ts}
        self._api.call("chat.postEphemeral", **where, **messages.note(f"That was not taken as an answer: {why}"))


@contextmanager
def _unless_out_of_reach() -> Iterator[None]:
    try:
        yield
    except SlackError as error:
        if error.code not in _OUT_OF_REACH:
            raise
