"""How an attempt ended, when its command did not say so through `inbox`."""

import os
import re
from collections.abc import Callable

from orch_inbox.attempts.finish import submission
from orch_inbox.core.rules.results import report
from orch_inbox.core.rules.verdicts import in_last_line
from orch_inbox.core.shapes import Report, Submission
from orch_inbox.processes.output import tail
from orch_inbox.processes.spawn import describe_exit

_STATUS = re.compile(
    rb"^[ \t*`#>]*STATUS:[ \t*`]*(DONE_WITH_CONCERNS|DONE|NO_CHANGES|BLOCKED)[ \t*`.]*(?:[-:(\xe2].*)?\r?$",
    re.MULTILINE,
)
_CHUNK = 1 << 20
_OVERLAP = 4096


def of_exit(
    name: str, status: int, output: int, start: int, redact: Callable[[str], str], *, is_client: bool, is_review: bool
) -> Submission:
    """`output` is the file that the command wrote to, from the offset `start` on."""
    said = _STATUS.sub(_words_after_it, tail(output, redact, start).encode()).decode(errors="replace").strip()
    verdict = None if status else _last_status(output, start)
    reported = _report(name, status, verdict, said, must_report=is_client and not (is_review and in_last_line(said)))
    return submission(reported, "status_line" if is_client else "exit", no_changes=verdict == b"NO_CHANGES")


def _words_after_it(line: re.Match[bytes]) -> bytes:
    return line[0][line.end(1) - line.start() :].strip(b" *`.-:\r")


def _report(name: str, status: int, verdict: bytes | None, said: str, *, must_report: bool) -> Report:
    if status:
        return report("failed", f"{name} {describe_exit(status)}.\n{said}".strip(), reason="exit")
    match verdict:
        case b"BLOCKED":
            return report("failed", said or f"{name} reported STATUS: BLOCKED.", reason="blocked")
        case b"DONE_WITH_CONCERNS":
            return report("done", said or "Done, with concerns.", concerns=[said or "It did not say what they are."])
        case None if must_report:
            return report("failed", f"{name} ended without reporting.\n{said}".strip(), reason="no_report")
        case _:
            return report("done", said or f"{name} exited 0.")


def _last_status(fd: int, start: int) -> bytes | None:
    """Reads backwards a chunk at a time, so a log of any size costs the same memory."""
    end = os.fstat(fd).st_size
    for position in range(end, start, -_CHUNK):
        begin = max(start, position - _CHUNK - _OVERLAP)
        chunk = os.pread(fd, position - begin, begin)
        if b"STATUS:" in chunk:
            first = chunk.find(b"\n") + 1 if begin > start else 0
            last = chunk.rfind(b"\n") + 1 if position < end else len(chunk)
            if found := _STATUS.findall(chunk, first, last):
                return bytes(found[-1])
    return None
