"""`orch search`"""

import os

from orch_inbox import options
from orch_inbox.core.reports import search
from orch_inbox.core.tables import runs
from orch_inbox.errors import invalid
from orch_inbox.options import Option
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Limit
from orch_inbox.store import location
from orch_inbox.typing_lite import Annotated

Words = Annotated[
    str, Option("TEXT", "Words that must all be there, in any letter case.", options.word, positional=True)
]
File = Annotated[str, Option("PATH", "Only tasks that changed this file or folder of the repository.", options.word)]
OnlyRun = Annotated[str, Option("RUN", "Only this run. Default: every run.", options.name)]
_MOST_WORDS, _LONGEST = 20, 1000


class Found(paging.Paged):
    matches: list[search.Match]


def search_(
    ctx: Context,
    *,
    text: Words | None = None,
    file: File | None = None,
    run: OnlyRun | None = None,
    limit: Limit = paging.ROWS,
) -> Found:
    """Find words in the tasks, results, messages and questions of every run, or the tasks that changed a file.

    $ orch search "launch post"
    $ orch search --file src/api.py
    """
    if not (text or file):
        raise invalid("give TEXT, --file or both", "orch search --help")
    if len(words := (text or "").split()) > _MOST_WORDS or len(text or "") > _LONGEST:
        raise invalid(f"TEXT: give at most {_MOST_WORDS} words and {_LONGEST:,} characters")
    with ctx.read() as tx:
        run_id = runs.require(tx, run).run_id if run else None
        matches = search.find(tx, words, file and _from_the_root(file), run_id, paging.to_read(limit))
    rows = [(None, match) for match in matches]
    return paging.page(rows, limit, None, lambda shown, paged: Found({"matches": shown, **paged}))


def _from_the_root(path: str) -> str:
    """A path that exists is taken from here, as a shell completes it. Any other is taken from the repository's root."""
    root = location.checkout_root(os.getcwd())
    return (
        os.path.relpath(path, root)
        if root and (os.path.lexists(path) or os.path.isabs(path))
        else os.path.normpath(path)
    )
