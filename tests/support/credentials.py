"""Made-up credentials. They are put together at run time, so that no file of ours holds one."""

import base64
import random
import string
import textwrap

_CHANCE = random.Random(0)
_PIECE = 10


def _random(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_CHANCE.choices(alphabet, k=length))


def token(kind="github"):
    match kind:
        case "github":
            return "_".join(("ghp", _random(36)))
        case "aws":
            return "".join(("AK", "IA", _random(16, string.ascii_uppercase + "234567")))
        case "slack":
            return "-".join(("xoxb", _random(12, string.digits), _random(13, string.digits), _random(24)))
        case "anthropic":
            return "-".join(("sk", "ant", "api03", _random(93) + "AA"))
    raise ValueError(kind)


def password():
    """Of no known shape: only the name of its variable gives it away."""
    return _random(40, string.ascii_lowercase + string.digits)


def armour(edge, label):
    return f"{'-' * 5}{edge} {label}{'-' * 5}"


def pem(label):
    body = textwrap.wrap(base64.b64encode(_CHANCE.randbytes(1190)).decode(), 64)
    return "\n".join((armour("BEGIN", label), *body, armour("END", label), ""))


def private_key(kind="RSA"):
    return pem(f"{kind} PRIVATE KEY".strip())


def leaks(secret, text):
    """The text around the first piece of the secret in it, if there is one. Half a token is a leak too."""
    for start in range(len(secret) - _PIECE + 1):
        if (at := text.find(secret[start : start + _PIECE])) >= 0:
            return text[max(0, at - 80) : at + 80]
    return None
