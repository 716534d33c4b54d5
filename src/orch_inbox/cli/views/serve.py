"""Where the page is."""

from __future__ import annotations

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.text import Text

from orch_inbox.cli.views.style import console

if TYPE_CHECKING:
    from orch_inbox.web.serve import Address


def address(data: Address) -> Iterable[Text]:
    yield Text.assemble("The page is at ", (data["url"], "bold"))
    yield Text("Whoever has this address can answer for you. Ctrl-C stops it.", "dim")
    if data["for_other_devices"] and console().is_terminal:
        import segno

        code = io.StringIO()
        segno.make_qr(data["url"]).terminal(code, compact=True, border=2)
        yield Text(code.getvalue(), "white on black")
