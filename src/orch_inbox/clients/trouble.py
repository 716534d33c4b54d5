"""What a client's own error means for the loop."""

import re
from typing import Literal, NamedTuple

Kind = Literal["outage", "hopeless", "no_session", "error"]
"""Waiting mends an outage. What is hopeless needs a person, such as a login. An error is the task's alone."""

_KINDS: tuple[tuple[Kind, str], ...] = (
    ("outage", r"usage.limit|resource.exhausted|retry in \d"),  # first, since these also speak of plans and credits
    ("hopeless", r"insufficient.quota|billing|credit balance|quota exceeded|payment required"),
    ("hopeless", r"\b401\b|unauthorized|api.key|not logged in|sign in again|authenticat|missing environment variable"),
    ("hopeless", r"model.not.found|unknown model|model\b.{0,200}(does not exist|not found|is not supported)"),
    (
        "outage",
        r"(^|status:? |error:? |\()(429|5\d\d)\b|rate.limit|too many requests|overloaded|at capacity|high demand",
    ),
    (
        "outage",
        r"connection (error|failed|refused|reset)|cannot connect|econn|enotfound|fetch failed|waiting for network",
    ),
    (
        "outage",
        r"timed out|stream disconnected|service unavailable|internal server error|bad gateway|server had an error",
    ),
)


class Trouble(NamedTuple):
    kind: Kind
    message: str
    until: int | None = None  # when a limit is reset, if that is known


def of(message: str) -> Trouble:
    """Only for the client's or the provider's own error, since a task's text may well be about logins."""
    kind = next((kind for kind, pattern in _KINDS if re.search(pattern, message[:2000], re.I)), None)
    reset = re.search(r'"resets_at":\s*(\d{10})\b', message)
    return Trouble(kind or "error", message, int(reset[1]) * 1000 if reset else None)
