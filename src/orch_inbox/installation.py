"""How this copy of the programs is installed, as an asset or by pip, and how to start another."""

import os
import sys

from orch_inbox.text import quote

PROGRAMS = ("orch", "inbox")
PACKAGE = os.path.dirname(os.path.abspath(__file__))
ASSET: str | None = None
"""The single file that this process was started from. The bundle's entry point sets it."""


def command(program: str) -> list[str]:
    if getattr(sys, "frozen", False):
        return [ASSET or "", f"--as={program}"]
    return [sys.executable, "-P", "-m", "orch_inbox", program]


def write_launcher(program: str, path: str) -> None:
    replace_file(path, f'#!/bin/sh\nexec {" ".join(map(quote, command(program)))} "$@"\n'.encode(), 0o755)


def write_program(program: str, path: str) -> None:
    """A copy of the asset under that program's name; from a pip install, a launcher."""
    if not ASSET:
        write_launcher(program, path)
        return
    with open(ASSET, "rb") as asset:
        shebang, _own_name, rest = asset.read().split(b"\n", 2)
    replace_file(path, b"\n".join((shebang, f'set -- --as={program:<5} "$@"'.encode(), rest)), 0o755)


def replace_file(path: str, content: bytes, mode: int = 0o644) -> None:
    """Whole or not at all, so that nobody reads or runs half of it."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    partial = f"{path}.{os.urandom(4).hex()}.partial"
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)
