"""From a file's text to plain data."""

import json
import os
from typing import Any

from orch_inbox import text
from orch_inbox.errors import invalid

MAX_BYTES = 32 * text.MIB


def read(path: str) -> str:
    if os.path.splitext(path)[1].lower() in (".yaml", ".yml"):
        raise invalid(f"{path}: a plan is TOML or JSON, not YAML")
    return text.read_file(path, MAX_BYTES).replace("\r\n", "\n")


def parse(content: str, path: str) -> Any:
    is_json = path.lower().endswith(".json") or content.lstrip().startswith("{")  # no TOML starts so
    try:
        if is_json:
            return json.loads(content, object_pairs_hook=_no_repeats)
        import tomli

        return tomli.loads(content)
    except (ValueError, RecursionError) as error:
        raise invalid(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}") from None


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON lets the later of two values win in silence, which would drop half of a task."""
    found = dict(pairs)
    if len(found) < len(pairs):
        seen: set[str] = set()
        repeated = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
        raise ValueError(f"the key {repeated!r} is given twice in one object")
    return found
