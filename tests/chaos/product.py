"""A private copy of the programs, so that a rebuild does not disturb a trial."""

import compileall
import shutil
import sys

from support.shell import ROOT

from chaos.breaks import BREAKS

PROGRAMS = ("orch", "inbox")


def install(folder, fault):
    """Returns the words that start each program, and what they need in their environment."""
    if not fault:
        starts = {name: [shutil.copy(ROOT / "skills" / name / "assets" / name, folder)] for name in PROGRAMS}
        return starts, {"ORCH_CACHE": str(folder / "cache")}
    package = folder / "src" / "orch_inbox"
    shutil.copytree(ROOT / "src" / "orch_inbox", package, ignore=shutil.ignore_patterns("skills", "__pycache__"))
    module = package / BREAKS[fault].module
    module.write_text(module.read_text() + BREAKS[fault].patch)
    compileall.compile_dir(package, quiet=1)
    return {name: [sys.executable, "-m", "orch_inbox", name] for name in PROGRAMS}, {"PYTHONPATH": str(package.parent)}
