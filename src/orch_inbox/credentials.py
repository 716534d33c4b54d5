"""Recognising credentials: in a file, so that it is not committed, and in text, so that it is not stored.

It goes only by what can be little else, since a false alarm holds work back. It uses no `re`, as hot calls need it.
"""

import os

from orch_inbox.typing_lite import Iterable, Iterator, Mapping, Sequence

MASK = "[redacted]"
Trace = tuple[bytes, int, int]  # how a value starts, its length and its checksum

_CAPITALS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_ALNUM = _CAPITALS + b"abcdefghijklmnopqrstuvwxyz"
_WORD = _ALNUM + b"_-"
_LONGEST = 500
_SHAPES = (  # how a token starts, what follows, and how many of those
    (b"ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_", _ALNUM, 34, _LONGEST),
    (b"sk_live_ rk_live_", _ALNUM, 24, _LONGEST),
    (b"sk-", _ALNUM, 40, _LONGEST),
    (b"sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or- github_pat_ pypi-AgE", _WORD, 40, _LONGEST),
    (b"xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", _WORD, 40, _LONGEST),
    (b"glpat-", _WORD + b".", 20, _LONGEST),
    (b"AKIA ASIA", _CAPITALS, 16, 16),
    (b"AIza", _WORD, 35, 35),
    (b"hooks.slack.com/services/", _ALNUM + b"/", 40, _LONGEST),
)
_KEY_HEADERS = (b"PRIVATE KEY-----", b"PRIVATE KEY BLOCK-----")

_FILES = (
    *(".env", ".env.local", ".netrc", ".pgpass", ".git-credentials", ".htpasswd", ".dev.vars", "terraform.tfstate"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".aws/credentials", ".kube/config", ".docker/config.json"),
)
_KEY_STORES = (".p12", ".pfx", ".kdbx")
_SAMPLES = (".example", ".sample", ".template", ".dist", ".pub")
_SECRET_WORDS = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "_PWD", "PASSPHRASE", "CREDENTIALS", "APIKEY")
_DEFAULTS = ("postgres", "password", "secret", "changeme", "example", "default", "testing", "development")
_SHORTEST_VALUE = 6
_UNMISTAKABLE = 16


def found_in(content: bytes, traces: Iterable[Trace] = ()) -> set[bytes]:
    """The tokens and private keys in a file, and the values that left these traces."""
    found = {*_tokens(content), *_private_keys(content)}
    for trace in traces:
        start, size, _ = trace
        candidates = (content[at : at + size] for at in _positions(content, start))
        found.update(candidate for candidate in candidates if _trace_of(candidate) == trace)
    return found


def traces_of(values: Sequence[str]) -> set[Trace]:
    """Enough to recognise each value that no word could equal, and too little to recover it."""
    distinct = [value.encode(errors="replace") for value in values if len(value) >= _UNMISTAKABLE]
    return {_trace_of(value) for value in distinct if _is_random(value)}


def is_a_credentials_file(path: str, content: bytes) -> bool:
    """Whether its name can mean nothing else."""
    path = f"/{path.lower()}"
    folder, _, name = path.rpartition("/")
    if name.endswith(_SAMPLES):
        return False
    if folder.endswith("/.ssh"):
        return name not in ("config", "known_hosts", "authorized_keys")
    if path.endswith((*(f"/{known}" for known in _FILES), *_KEY_STORES)):
        return True
    if name.startswith(".env") or name.endswith(".env"):  # projects commit these, unless one sets a secret
        return bool(values_in(_variables_in(content)))
    return False


def values_in(env: Mapping[str, str]) -> list[str]:
    """The values of secret-looking variables, and the passwords in URLs. The longest come first."""
    found = []
    for name, value in env.items():
        if "://" in value and "@" in value:
            found.append(value.partition("://")[2].rpartition("@")[0].partition(":")[2])
        elif _is_a_secrets_name(name.upper()) and not value.startswith(("/", "~/", "./")) and not value.isdecimal():
            found += [value, *(line for line in value.splitlines() if len(line) >= _UNMISTAKABLE)]
    return sorted(
        {value for value in found if len(value) >= _SHORTEST_VALUE and value.lower() not in _DEFAULTS},
        key=len,
        reverse=True,
    )


def values_in_env_files(folders: Iterable[str]) -> list[str]:
    """Those that a project keeps in `.env`, where a command may read them. Plain words are passed over."""
    found = []
    for path in (f"{folder}/{name}" for folder in folders for name in (".env", ".env.local")):
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                found += values_in(_variables_in(file.read(1 << 20)))
    return [value for value in found if _is_random(value.encode(errors="replace"))]


def redact(text: str, values: Sequence[str]) -> str:
    for secret in sorted(found_in(text.encode(errors="replace")), key=len, reverse=True):
        text = text.replace(secret.decode(errors="replace"), MASK)
    for value in values:
        text = text.replace(value, MASK)
    return text


def _trace_of(value: bytes) -> Trace:
    import zlib

    return value[:4], len(value), zlib.crc32(value)


def _variables_in(content: bytes) -> dict[str, str]:
    text = content.decode(errors="replace").lstrip("\ufeff")
    lines = (line.removeprefix("export ").partition("=") for line in text.splitlines())
    return {key.strip(): value.partition(" #")[0].strip(" \"'") for key, _, value in lines if "$" not in value}


def _is_a_secrets_name(name: str) -> bool:
    return (
        name.endswith(_SECRET_WORDS) or name.rpartition("_")[2] in ("KEY", "PASS", "PAT", "AUTH") or "SECRET_" in name
    )


def _tokens(content: bytes) -> Iterator[bytes]:
    for prefixes, alphabet, least, most in _SHAPES:
        for prefix in prefixes.split():
            for at in _positions(content, prefix):
                rest = content[at + len(prefix) : at + len(prefix) + _LONGEST]
                body = rest[: len(rest) - len(rest.lstrip(alphabet))]
                starts_a_word = not content[at - 1 : at].isalnum() or content[at - 2 : at] == b"\\n"
                stops_there = most == _LONGEST or not rest[len(body) : len(body) + 1].isalnum()
                if starts_a_word and stops_there and least <= len(body) <= most and _is_random(body):
                    yield prefix + body


def _private_keys(content: bytes) -> Iterator[bytes]:
    """Each one's body. A header alone, as in a parser, is no key."""
    for header in _KEY_HEADERS:
        for at in _positions(content, header):
            if b"BEGIN" in content[max(0, at - 20) : at].rpartition(b"-----")[2]:
                body = content[at + len(header) : at + 20_000].partition(b"-----")[0]
                first_words = body[:300].replace(b"\\n", b" ").replace(b'"', b" ").split()
                if any(len(word) >= 60 and not word.strip(_ALNUM + b"+/=") for word in first_words):
                    yield body.strip()


def _positions(content: bytes, part: bytes) -> Iterator[int]:
    at = content.find(part)
    while at >= 0:
        yield at
        at = content.find(part, at + 1)


def _is_random(body: bytes) -> bool:
    """Unlike `xxxxxxxx`, `your-token-goes-here` and the examples in manuals."""
    return len(set(body)) >= 8 and b"EXAMPLE" not in body and bool(body.strip(b"abcdefghijklmnopqrstuvwxyz_-"))
