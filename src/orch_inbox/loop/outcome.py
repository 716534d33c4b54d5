"""How an attempt ended, when its command did not say so through `inbox`."""

import re
from collections.abc import Callable

from orch_inbox.attempts.finish import submission
from orch_inbox.clients.reading import STATUS, Reader
from orch_inbox.core.rules.results import report
from orch_inbox.core.rules.verdicts import in_last_line
from orch_inbox.core.shapes import Report, Submission
from orch_inbox.loop.runner import Runner
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.text import clip

_LONGEST = 20_000


def of_exit(
    runner: Runner, status: int, reader: Reader, redact: Callable[[str], str], *, is_review: bool
) -> Submission:
    """Of a client, only its final words count, since a tool's output may quote anything."""
    if reader.trouble:
        cause = f"{runner.name} ended with an error.\n{clip(redact(reader.trouble.message), 800)}"
        return submission(report("failed", cause, reason="exit"), "status_line")
    if reader.session and not status:
        words = redact(reader.final_words or "")[-_LONGEST:]
        verdict = next(reversed(STATUS.findall(words.encode(errors="replace"))), None)
    else:
        words, verdict = reader.tail.text(redact), None if status else reader.status_line
    said = STATUS.sub(_words_after_it, words.encode(errors="replace")).decode(errors="replace").strip()
    must_report = bool(runner.client) and not (is_review and in_last_line(said))
    reported = _report(runner.name, status, verdict, said, must_report=must_report)
    return submission(reported, "status_line" if runner.client else "exit", no_changes=verdict == b"NO_CHANGES")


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
