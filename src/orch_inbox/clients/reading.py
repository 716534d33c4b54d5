"""Reading what a command writes while it runs. A plain command writes text, and a client writes events."""

import json
import re
import time
from collections.abc import Callable

from orch_inbox.clients.trouble import Trouble
from orch_inbox.core.usage import Usage
from orch_inbox.processes.output import Tail
from orch_inbox.text import MIB, clip
from orch_inbox.typing_lite import Data

STATUS = re.compile(
    rb"^[ \t*`#>]*STATUS:[ \t*`]*(DONE_WITH_CONCERNS|DONE|NO_CHANGES|BLOCKED)[ \t*`.]*(?:[-:(\xe2].*)?\r?$",
    re.MULTILINE,
)
_LONGEST_EVENT = 4 * MIB
_LOGGED_OF_AN_EVENT = 4000
_MOST_DENIED = 20
ROOM_FOR_A_SECRET = 20_000
# JSON can hold NUL and half of an emoji, and a database cannot. The group is what only looks like those.
_UNSTORABLE = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..|\\u0000", re.IGNORECASE)


class Lines:
    """Cuts a stream into runs of whole lines. Of a line that is too long, it keeps the start."""

    def __init__(self, take: Callable[[bytes], None], longest: int) -> None:
        self._take, self._longest, self._begun = take, longest, bytearray()

    def add(self, chunk: bytes) -> None:
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            self._take(bytes(self._begun) + whole)
            self._begun.clear()
        self._begun += rest[: self._longest - len(self._begun)]

    def finish(self) -> None:
        if self._begun:
            self.add(b"\n")


class Reader:
    """Of plain text. One thread feeds it, and another looks at its fields."""

    def __init__(self, log: Callable[[bytes], None], wake: Callable[[], None], redact: Callable[[str], str]) -> None:
        self._log, self._wake, self._redact = log, wake, redact
        self._text = Lines(self._look_for_a_status, _LOGGED_OF_AN_EVENT)
        self.sinks: list[Callable[[bytes], None]] = [self._take_text]  # one for stdout, and any other for stderr
        self.tail = Tail()  # of what is no event
        self.status_line: bytes | None = None
        self.heard_at = time.monotonic()
        self.session: str | None = None
        self.activity: str | None = None
        self.tools: set[str] = set()  # the calls that are under way
        self.final_words: str | None = None
        self.has_answered = False  # the model has, so it is not away
        self.is_over = False  # it has said so, and has only to exit
        self.trouble: Trouble | None = None
        self.must_stop = False  # it would try again and again by itself
        self.denied: list[str] = []
        self.usage = Usage()  # of this execution
        self.session_usage = Usage()  # running totals, for a client that gives those

    def finish(self) -> None:
        self._text.finish()

    def _take_text(self, chunk: bytes) -> None:
        self.heard_at = time.monotonic()
        self._log(chunk)
        self.tail.add(chunk)
        self._text.add(chunk)

    def _look_for_a_status(self, lines: bytes) -> None:
        if b"STATUS:" in lines and (found := STATUS.findall(lines)):
            self.status_line = found[-1]


class EventReader(Reader):
    """Of a JSON object on each line. What it knows it logs in words, and anything else as it came."""

    def __init__(self, log: Callable[[bytes], None], wake: Callable[[], None], redact: Callable[[str], str]) -> None:
        super().__init__(log, wake, redact)
        self._streams = [Lines(self._take_events, _LONGEST_EVENT), Lines(self._take_complaints, _LOGGED_OF_AN_EVENT)]
        self.sinks = [stream.add for stream in self._streams]

    def finish(self) -> None:
        for stream in self._streams:
            stream.finish()

    def on_event(self, event: Data) -> bool:
        """False if it is unknown."""
        raise NotImplementedError

    def on_complaint(self, line: str) -> None:
        """A line of its stderr."""

    def began(self, session: str) -> None:
        self.session = str(session)
        self._wake()

    def is_thinking(self) -> None:
        self.heard_at, self.has_answered, self.is_over = time.monotonic(), True, False

    def says(self, words: str) -> None:
        self.is_thinking()
        if words := words.strip():
            self.final_words, self.activity, self.trouble = words, words, None
            self._write(words)

    def runs(self, call: str, what: str) -> None:
        self.is_thinking()
        self.tools.add(call)
        self.final_words, self.activity, self.trouble = None, f"$ {what}", None
        self._write(f"$ {clip(self._masked(what), _LOGGED_OF_AN_EVENT)}")
        self._wake()

    def got(self, call: str, output: str) -> None:
        self.heard_at, self.activity = time.monotonic(), "Thinking"
        self.tools.discard(call)
        if output := self._redact(output[-ROOM_FOR_A_SECRET:])[-1000:].strip():
            self._write("\n".join(f"    {line}" for line in output.splitlines()[-10:]))

    def was_denied(self, what: str) -> None:
        what = clip(self._masked(what), 300)
        if len(self.denied) < _MOST_DENIED and what not in self.denied:
            self.denied = [*self.denied, what]
        self._write(f"Denied: {what}")

    def meets(self, trouble: Trouble, *, must_stop: bool = False) -> None:
        self.trouble, self.must_stop = trouble, must_stop
        self._write(f"Error: {clip(self._masked(trouble.message))}")
        self._wake()

    def ends(self) -> None:
        self.is_over, self.heard_at = True, time.monotonic()
        self._wake()

    def _masked(self, text: str) -> str:
        """Its start, redacted before it is clipped, since half of a credential is not recognised."""
        return self._redact(text[:ROOM_FOR_A_SECRET])

    def _write(self, text: str) -> None:
        self._log(f"{text}\n".encode(errors="replace"))

    def _take_events(self, lines: bytes) -> None:
        for line in filter(None, lines.split(b"\n")):
            try:
                event = json.loads(_UNSTORABLE.sub(_keep_if_whole, line) if b"\\u" in line else line)
                if self.on_event(event):
                    continue
                self._log(line[:_LOGGED_OF_AN_EVENT] + b"\n")
                self.heard_at = time.monotonic()
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):  # it has another shape
                self._take_text(line[:_LOGGED_OF_AN_EVENT] + b"\n")

    def _take_complaints(self, lines: bytes) -> None:
        self._log(lines + b"\n")
        self.tail.add(lines + b"\n")
        for line in lines.decode(errors="replace").splitlines():
            self.on_complaint(line)


def _keep_if_whole(escape: re.Match[bytes]) -> bytes:
    return escape[1] or rb"\ufffd"


def describe_call(tool: str, arguments: Data) -> str:
    """A shell command as it is, and any other call by its tool and what it is about."""
    if isinstance(command := arguments.get("command"), str):
        return command
    about = next((value for value in arguments.values() if isinstance(value, str)), "")
    return f"{tool} {about}".strip()


def text_of(content: str | list[Data] | None) -> str:
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())
