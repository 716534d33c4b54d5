"""Clicks and replies, read from Slack's payloads as attempts to answer."""

from dataclasses import dataclass

from orch_inbox.slack import markup
from orch_inbox.slack.messages import CHOOSE, PICK, SEND
from orch_inbox.typing_lite import Data

_WRITTEN = (None, "thread_broadcast", "file_share")  # the other subtypes are edits, deletions and Slack's own news


@dataclass(frozen=True)
class Response:
    key: str  # the same in every delivery
    user: str
    given: list[str]
    channel: str
    thread_ts: str | None = None  # a reply knows its thread,
    ref: str | None = None  # and a click the name of its post


def from_envelope(kind: str, payload: Data) -> Response | None:
    if kind == "interactive" and payload.get("type") == "block_actions":
        return _from_click(payload)
    if kind == "events_api" and (event := payload.get("event", {})).get("type") == "message":
        return from_reply(event["channel"], event)
    return None


def from_reply(channel: str, message: Data) -> Response | None:
    ts, thread_ts, user = message["ts"], message.get("thread_ts"), message.get("user")
    if not user or message.get("bot_id") or message.get("subtype") not in _WRITTEN or thread_ts in (None, ts):
        return None
    return Response(f"{channel}:{ts}", user, [markup.typed(message.get("text") or "")], channel, thread_ts=thread_ts)


def _from_click(payload: Data) -> Response | None:
    action, user = payload["actions"][0], payload["user"]["id"]
    if action["action_id"].startswith(CHOOSE):
        given = [action["value"]]
    elif action["action_id"] == SEND:
        blocks = payload.get("state", {}).get("values", {}).values()
        menu: Data = next((block[PICK] for block in blocks if PICK in block), {})
        picked = menu.get("selected_options") or [menu.get("selected_option")]
        given = [option["value"] for option in picked if option]
    else:
        return None  # a pick in a menu is not an answer until it is sent
    channel, ref = payload["channel"]["id"], action["block_id"].partition("/")[0]
    return Response(f"{channel}:{user}:{action['action_ts']}", user, given, channel, ref=ref)
