"""Kills a working team at random, then checks that nothing was lost or done twice."""

import argparse
import signal
import sys
import time

from chaos import report, trial
from chaos.breaks import BREAKS

parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
parser.add_argument("--kills", type=int, default=500, metavar="N", help="how many processes to kill (default: 500)")
parser.add_argument("--seed", type=int, default=1, metavar="S", help="chooses the load and the faults (default: 1)")
parser.add_argument("--postgres", action="store_true", help="use a PostgreSQL server of its own, and restart it")
parser.add_argument("--break", dest="fault", choices=BREAKS, help="run a copy of the source that has this fault")
parser.add_argument("--settle", type=float, default=120, metavar="SECONDS", help="time to finish after the last kill")
parser.add_argument("--no-mount", action="store_true", help="use RLIMIT_FSIZE even where a tmpfs could be mounted")
settings = parser.parse_args()

signal.signal(signal.SIGTERM, signal.default_int_handler)
began = time.monotonic()
outcome = trial.run(settings)
print(report.describe(settings, outcome, time.monotonic() - began))
sys.exit(bool(outcome.problems))
