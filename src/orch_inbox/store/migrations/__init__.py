"""The steps from each format of the database to the next.

Format N is made by `000N.sql`, in words that each engine translates, and then by `format_N.py` where rows need more
than SQL. A released step never changes, so it takes nothing from the rules.
"""

import os

from orch_inbox.store.base import FORMAT, Store
from orch_inbox.store.migrations import format_2
from orch_inbox.typing_lite import Callable

_ROW_STEPS = {2: format_2.rewrite_rows}


def script(number: int) -> str:
    with open(os.path.join(os.path.dirname(__file__), f"{number:04d}.sql"), encoding="utf-8") as file:
        return file.read()


def apply(store: Store, found: int, run_script: Callable[[str], object]) -> None:
    """Bring a database of format `found` up to date, inside the caller's one transaction."""
    for number in range(found + 1, FORMAT + 1):
        run_script(script(number))
        if step := _ROW_STEPS.get(number):
            step(store)
