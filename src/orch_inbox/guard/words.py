"""A word of a command as its program would receive it, as far as that can be known."""

from orch_inbox.typing_lite import Data

SUBSTITUTION = "$(:)"


class Word:
    def __init__(self, text: str, known_from: int = 0, *, is_stream: bool = False) -> None:
        self.text = text
        self.known_from = known_from  # the text before this offset depends on a variable, a command or a glob
        self.is_stream = is_stream  # <(...)

    @property
    def program(self) -> str | None:
        """Its base name, which is known even in `$VENV/bin/pip`."""
        start = self.text.rfind("/") + 1
        return self.text[start:] if start >= self.known_from else None


def read(node: Data, source: bytes) -> Word:
    word = Word("")
    for part in node.get("Parts", ()):
        _add(word, part, source, quoted=False)
    return word


def heredoc(redirect: Data, source: bytes) -> Word:
    delimiter = _source_of(redirect["Word"], source)
    parts = (redirect.get("Hdoc") or {}).get("Parts", ())
    if any(quote in delimiter for quote in "'\"\\"):
        return Word("".join(part.get("Value", "") for part in parts))
    word = Word("")
    for part in parts:
        _add(word, part, source, quoted=True)
    return word


def joined(words: list[Word]) -> Word:
    text = " ".join(word.text for word in words)
    return Word(text, len(text) * any(word.known_from for word in words))


def _add(word: Word, part: Data, source: bytes, *, quoted: bool) -> None:
    kind, value = part["Type"], part.get("Value", "")
    if kind == "Lit":
        start = len(word.text)
        word.text += _without_backslashes(value, quoted=quoted) if "\\" in value else value
        if not quoted and value not in ("[", "{}") and (last := max(map(word.text.rfind, "*?]}"))) >= start:
            word.known_from = last + 1
    elif kind == "SglQuoted":
        word.text += _unescaped(value) if part.get("Dollar") else value
    elif kind == "DblQuoted":
        for inner in part.get("Parts", ()):
            _add(word, inner, source, quoted=True)
    else:
        word.text += SUBSTITUTION if kind in ("CmdSubst", "ProcSubst") else _source_of(part, source)
        word.known_from = len(word.text)
        word.is_stream |= kind == "ProcSubst"


def _without_backslashes(value: str, *, quoted: bool) -> str:
    import re

    return re.sub(r'\\([$`"\\])' if quoted else r"\\(.)", r"\1", value)


def _unescaped(value: str) -> str:
    """The inside of $'...'."""
    return value.encode().decode("unicode_escape", errors="replace") if "\\" in value else value


def _source_of(node: Data, source: bytes) -> str:
    return source[node["Pos"]["Offset"] : node["End"]["Offset"]].decode(errors="replace")
