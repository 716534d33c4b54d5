"""`{{name}}` in a plan's texts. A backslash before it keeps it as it is."""

import re
from collections.abc import Mapping

from orch_inbox.errors import OrchError, did_you_mean, invalid
from orch_inbox.plans.files import MAX_BYTES
from orch_inbox.text import MIB

_USE = re.compile(r"(\\?)(\{\{\s*([A-Za-z_][A-Za-z0-9_-]*)\s*\}\})")


class Variables:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self._added = 0
        self.used: set[str] = set()

    def fill(self, text: str) -> str:
        return _USE.sub(self._value, text) if "{{" in text else text

    def _value(self, use: re.Match[str]) -> str:
        escaped, whole, name = use.groups()
        if escaped:
            return whole
        if name not in self._values:
            raise invalid(
                f"there is no variable {name!r}.{did_you_mean(name, tuple(self._values))} (`\\{whole}` is text.)"
            )
        self.used.add(name)
        self._added += len(self._values[name])
        if self._added > MAX_BYTES:
            raise OrchError("too_large", f"the plan's variables add more than {MAX_BYTES // MIB} MiB to it")
        return self._values[name]
