"""Text on its way into Slack, where it must stay text, and out of it."""

import re

from orch_inbox.typing_lite import Data

CUT = "… [cut]"
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Direction marks could make a command read as another.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def fit(text: str, limit: int) -> str:
    """Escaped, and no longer than `limit` in UTF-16 units after that. What does not fit ends in `CUT`."""
    shown = _UNSAFE.sub("\ufffd", text[: 2 * limit + 2].replace("\r\n", "\n"))
    pieces = [_ENTITIES.get(char, char) for char in shown]
    size = sum(map(_size, pieces))
    if size <= limit:
        return "".join(pieces)
    while size > limit - len(CUT):
        size -= _size(pieces.pop())
    return "".join(pieces) + CUT


def _size(piece: str) -> int:
    return 2 if piece > "\uffff" else len(piece)


def plain(fitted: str) -> Data:
    """Slack looks for no mention, link, emoji or emphasis in this. It refuses an empty one."""
    return {"type": "plain_text", "text": fitted if fitted.strip() else "…", "emoji": False}


def typed(text: str) -> str:
    """What a person wrote, less the markup that Slack added."""
    text = re.sub(r"<([^<>|]*)(?:\|([^<>]*))?>", _unlink, text)
    for char, entity in reversed(_ENTITIES.items()):
        text = text.replace(entity, char)
    return text.encode(errors="replace").decode().strip()


def _unlink(match: re.Match[str]) -> str:
    target, label = match.groups()
    if not label:
        return target
    if target.startswith(("@", "#", "!")):
        return f"#{label}" if target[0] == "#" else label
    # Slack makes a link of anything like `setup.py`, with what was typed as its label.
    return label if target.endswith(label) else f"{label} ({target})"
