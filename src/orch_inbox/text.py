"""Users' text: reading it, shortening it, and putting it on a command line."""

import sys

from orch_inbox.errors import OrchError, invalid

MIB = 1024 * 1024
MAX_TEXT = 4 * MIB
PREVIEW = 1000
CLIPPED = "… [clipped]"


def clip(text: str, limit: int = PREVIEW) -> str:
    return text if len(text) <= limit else text[: limit - len(CLIPPED)] + CLIPPED


def first_line(text: str, limit: int = 80) -> str:
    return clip(text.lstrip()[: limit + 1].partition("\n")[0].strip(), limit)


def quote(word: str) -> str:
    """`shlex.quote`, whose module imports `re`."""
    if word and all(char.isalnum() or char in "@%+=:,./-_" for char in word):
        return word
    return "'" + word.replace("'", "'\"'\"'") + "'"


def checked(text: str) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        raise invalid(f"the text is not UTF-8 (at character {error.start})") from None
    if size > MAX_TEXT:
        raise _too_large("the text", MAX_TEXT)
    return text


def read_file(path: str, limit: int = MAX_TEXT) -> str:
    """A UTF-8 file's text, less its BOM. `-` is stdin."""
    name = "stdin" if path == "-" else path
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            content = file.read(limit + 4).removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise invalid(f"cannot read {name}: {error.strerror}") from None
    if len(content) > limit:
        raise _too_large(name, limit)
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise invalid(f"{name} is not UTF-8 (at byte {error.start})", "Save it as UTF-8.") from None


def _too_large(what: str, limit: int) -> OrchError:
    hint = "Keep the bulk in a file, and pass that file's path in the text."
    return OrchError("too_large", f"{what} is over the limit of {limit // MIB} MiB", hint, limit=limit)
