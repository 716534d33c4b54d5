"""Where the page is."""

import io
from collections.abc import Iterable

from rich.text import Text

from orch_inbox.cli.views.style import console
from orch_inbox.typing_lite import Data


def address(data: Data) -> Iterable[Text]:
    yield Text.assemble("The page is at ", (data["url"], "bold"))
    yield Text("Whoever has this address can answer for you. Ctrl-C stops it.", "dim")
    if data["for_other_devices"] and console().is_terminal:
        import segno

        code = io.StringIO()
        segno.make_qr(data["url"]).terminal(code, compact=True, border=2)
        yield Text(code.getvalue(), "white on black")
