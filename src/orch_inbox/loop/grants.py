"""What an agent with no sandbox is allowed when it asks: its folder, `inbox`, the checks and each `--allow`."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from orch_inbox.guard.parser import Unreadable
from orch_inbox.guard.units import Line


class Grants:
    def __init__(self, folder: str, patterns: Sequence[str], lines: Sequence[str]) -> None:
        self._folder, self._patterns, self._lines = os.path.realpath(folder), patterns, lines

    def allow_paths(self, paths: Sequence[str]) -> bool:
        resolved = (os.path.realpath(os.path.join(self._folder, os.path.expanduser(path))) for path in paths)
        return all(path == os.devnull or f"{path}/".startswith(f"{self._folder}/") for path in resolved)

    def allow_command(self, command: str) -> bool:
        """Every command in the line must be allowed, so that `make; rm -r ~` does not pass as `make *`."""
        if command.strip() in self._lines or "*" in self._patterns:
            return True
        try:
            line = Line(command)
        except Unreadable:
            return False
        is_known = not line.unseen and not any("$" in target for target in line.written)
        return is_known and self.allow_paths(line.written) and all(self._allow_unit(unit.text) for unit in line.units)

    def _allow_unit(self, text: str) -> bool:
        program, _, rest = text.partition(" ")
        if program == "cd":
            return bool(rest) and "$" not in rest and rest != "-" and self.allow_paths([rest])
        spellings = (text, f"{text} ")  # `make *` also allows a bare `make`
        return text in self._lines or any(
            fnmatchcase(each, pattern) for pattern in self._patterns for each in spellings
        )
