"""Finds what looks like a credential, so that it is never stored."""

import re
from functools import lru_cache
from itertools import takewhile

from orch_inbox.typing_lite import Iterator, Sequence

MASK = "[redacted]"
LOOKED_AT = 50_000  # characters: more than is ever shown

_NAME = (
    r"(?:secret|token|passw(?:or)?d|passphrase|pwd|pass|api[_-]?key"
    r"|access[_-]?key|private[_-]?key|[_-]key|credentials?|auth|cookie|signature|sig)"
)
_VALUE = r"""(?:"([^"$][^"]*)"|'([^']+)'|([^\s"'$;&|<>(-][^\s"';&|]*))"""
_PATTERNS = [
    re.compile(pattern, flags)
    for flags, patterns in {
        re.NOFLAG: (
            r"(-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z))",
            r"\b((?:AKIA|ASIA)[A-Z0-9]{12,}|(?:gh[pousr]|github_pat|npm|hf|[sr]k_live|sk_test)_\w{8,}|(?:xox[a-z]|xapp|glpat|pypi|sk)-[\w-]{10,})",
            r"\b(AIza[\w-]{20,}|eyJ[\w-]{8,}\.[\w.-]{8,})",
            r"://(?:[^\s/:@]{0,200}:(?!\d+/)(\S{1,500})|([^\s/:@]{20,500}))@",
            r"hooks\.slack\.com/(\S+)",
            r"""(?:^|\s)(?:-u|--user)[= ]?["']?[^\s:]{1,200}:([^\s"'$]{3,})""",
            rf"\b(?:mysql\w*|mariadb|sshpass|login|redis-cli|mongosh)\b[^\n;&|]{{0,300}}? -[pa] ?{_VALUE}",
            # Long, and of mixed case with digits. A commit's id or a path is not.
            r"(?<![\w+/=-])((?=[\w+=-]{0,60}[a-z])(?=[\w+=-]{0,60}[A-Z])(?=[\w+=-]{0,60}\d)(?=[\w+=-]{0,60}?[A-Za-z\d]{16})[\w+=/-]{28,})",
        ),
        re.IGNORECASE: (
            r"""\b(?:bearer|authorization: ?(?:basic|token)?) ?([^\s"'$]{6,})(?<!bearer)""",
            rf"""{_NAME}(?:[_-]?(?:id|key))?["']?(?:=|: ?){_VALUE}""",
            rf"'[\w.-]{{0,60}}{_NAME}=([^']+)'",
            rf'"[\w.-]{{0,60}}{_NAME}=([^"$][^"]*)"',
            rf"(?:\s--?[\w-]{{0,30}}{_NAME}|\w_(?:key|token|password)|:_authtoken|\bpassword(?: is)?|--otp) {_VALUE}",
            rf"\bsecret set\b[^\n;&|]{{0,200}}? (?:--body|-b)[= ]{_VALUE}",
        ),
    }.items()
    for pattern in patterns
]


def holds_one(text: str) -> bool:
    return bool(_found_in(text))


def redact(text: str) -> str:
    text = text[:LOOKED_AT]
    for secret in sorted(_found_in(text), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def outline(program: str, arguments: Sequence[str], line: str) -> str:
    """For a line that holds a credential. Where one ends cannot be known, so only what cannot be one is kept."""
    subcommands = list(takewhile(re.compile("[a-z][a-z-]{0,19}").fullmatch, arguments[:2]))
    flags = [word for word in arguments if re.fullmatch("-[a-zA-Z]{1,2}|--[a-z-]{1,20}", word)]
    found = _found_in(line)
    return " ".join(
        [
            *(
                word
                for word in (program, *subcommands, *flags)
                if not any(word in secret or secret in word for secret in found)
            ),
            MASK,
        ]
    )


@lru_cache(maxsize=4)
def _found_in(text: str) -> frozenset[str]:
    return frozenset(_secrets(text[:LOOKED_AT]))


def _secrets(text: str) -> Iterator[str]:
    for pattern in _PATTERNS:
        for match in pattern.finditer(text):
            yield from filter(None, match.groups())
