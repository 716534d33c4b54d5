"""`python -m orch_inbox orch ...`, which is what launchers run."""

import sys

from orch_inbox.cli.main import start

start(sys.argv.pop(1))
