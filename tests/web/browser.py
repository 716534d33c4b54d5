"""A real Chromium, and a real `orch serve` for it to look at."""

import json
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from support.shell import BIN, ROOT

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
]


@contextmanager
def chromium():
    subprocess.run([ROOT / "scripts/install-tool", "chromium"], check=True)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BIN / "chromium", args=QUIET)


def serve(shell, flags="--port 0", program="orch"):
    """The server's process, and its address with the token."""
    server = shell.start(f"{program} serve --json {flags}")
    reply = json.loads(server.stdout.readline())
    assert reply["ok"], reply
    return server, reply["data"]["url"]
