"""`--relay`: the program that started us shows the prompt. It is how Pi's extension asks without holding any rule."""

import os
import select
import sys
from collections.abc import Callable

from orch_inbox import jsontext
from orch_inbox.typing_lite import Data

_LOOK_EVERY = 0.05


def ask(question: Data, still_open: Callable[[], bool]) -> list[str] | None:
    """Writes the question as a line of JSON to stderr, and reads a line with a JSON list of answers from stdin."""
    print(jsontext.dumps({"question": question}), file=sys.stderr, flush=True)
    line = b""
    while not line.endswith(b"\n"):
        if not still_open():
            return None
        if select.select([0], [], [], _LOOK_EVERY)[0]:
            if not (chunk := os.read(0, 65536)):
                return None
            line += chunk
    return [str(answer) for answer in jsontext.loads(line.decode())]
