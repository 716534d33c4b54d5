import argparse
import importlib
import os
import platform
import tempfile
from pathlib import Path

SECTIONS = (
    "peers",
    "calls",
    "waiting",
    "loop",
    "delivery",
    "landing",
    "plans",
    "guard",
    "views",
    "mcp",
    "throughput",
    "reading",
)

parser = argparse.ArgumentParser(prog="scripts/bench")
parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; default: all")
parser.add_argument("--rounds", type=int, default=40)
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(unknown)}")

print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}; medians of {arguments.rounds}"
)
for name in arguments.sections or SECTIONS:
    section = importlib.import_module(f"benchmarks.{name}")
    print(f"\n## {section.__doc__}", flush=True)
    with tempfile.TemporaryDirectory(prefix="orch-bench-") as scratch:
        section.run(Path(scratch), arguments.rounds)
