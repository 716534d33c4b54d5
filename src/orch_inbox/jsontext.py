"""JSON by way of SQLite's codec, which is loaded anyway. Importing `json` would add a fifth to a call."""

from _thread import allocate_lock

import apsw

from orch_inbox.typing_lite import Any

_codec = apsw.Connection(":memory:")
_one_at_a_time = allocate_lock()


def dumps(value: Any) -> str:
    with _one_at_a_time:
        text: str = _codec.execute("SELECT json(?)", (apsw.jsonb_encode(value),)).get
    return text


def loads(text: str) -> Any:
    """For text that `dumps` wrote. Users' files go through `json`, whose errors name the line."""
    with _one_at_a_time:
        return apsw.jsonb_decode(_codec.execute("SELECT jsonb(?)", (text,)).get)
