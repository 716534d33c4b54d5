"""Starting a program and timing it, from spawn to exit."""

import json
import os
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent.parent
ASSETS = [ROOT / "skills" / name / "assets" for name in ("orch", "inbox")]
PIP = [ROOT / ".tools/pip/bin"]
PEERS = [ROOT / ".tools/peers/bin"]

# A child's peak starts at its parent's size, so a bare interpreter does the starting.
_PEAK = """
import os, sys
null = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
print(os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=null), 0)[2].ru_maxrss)
"""


class Place:
    """A folder and a home of its own, with one installation on its PATH."""

    def __init__(self, folder, programs=ASSETS):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        path = os.pathsep.join([*map(str, programs), "/usr/local/bin", "/usr/bin", "/bin"])
        self.env = {"PATH": path, "HOME": str(folder), "LANG": "C.UTF-8", "ORCH_DB": str(folder / ".orch/coord.db")}
        self.times = defaultdict(list)

    def start(self, line, **how):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(shlex.split(line), cwd=self.folder, env=self.env, **streams | how)

    def run(self, line, label=None, input=None):
        began = time.perf_counter()
        process = self.start(line, **({"stdin": subprocess.PIPE} if input else {}))
        stdout, stderr = process.communicate(input)
        self.times[label].append((time.perf_counter() - began) * 1000)
        if process.returncode:
            sys.exit(f"{line} exited {process.returncode}: {stdout.decode()[:500]}{stderr.decode()[:500]}")
        return stdout

    def __call__(self, line, label=None, input=None):
        program, _, rest = line.partition(" ")
        return json.loads(self.run(f"{program} --json {rest}", label, input))["data"]

    def ms(self, label):
        return median(self.times[label])

    def peak_mb(self, line):
        return int(self.run(f"{sys.executable} -S -c {shlex.quote(_PEAK)} {line}")) / 1024


def table(headers, rows):
    print("| " + " | ".join(headers) + " |\n|" + " --- |" * len(headers))
    for row in rows:
        print(
            "| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )
