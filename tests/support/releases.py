"""The code of an earlier release, taken from this repository's history and run as real processes."""

import os
import shlex
import subprocess
import sys

from support.shell import ROOT, Shell

COMMITS = {"0.1.0": "d1da2f4"}


class Release:
    def __init__(self, version, folder):
        archive = subprocess.run(["git", "-C", ROOT, "archive", COMMITS[version], "src"], capture_output=True)
        assert archive.returncode == 0, f"{version} needs a clone with its history: {archive.stderr.decode()}"
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        self._bin = folder / "bin"
        self._bin.mkdir()
        source, python = shlex.quote(str(folder / "src")), shlex.quote(sys.executable)
        for program in ("orch", "inbox"):
            launcher = self._bin / program
            launcher.write_text(f'#!/bin/sh\nexport PYTHONPATH={source}\nexec {python} -m orch_inbox {program} "$@"\n')
            launcher.chmod(0o755)

    def shell(self, folder, db):
        """A shell in which `orch` and `inbox` are this release's."""
        shell = Shell(folder, db)
        shell.env["PATH"] = f"{self._bin}{os.pathsep}{shell.env['PATH']}"
        return shell


def differences(now, then, where=""):
    """Where a reply no longer holds what a release showed. Later versions may add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [found for key in then for found in differences(now.get(key, ...), then[key], f"{where}/{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return [found for n, each in enumerate(then) for found in differences(now[n], each, f"{where}/{n}")]
    return [] if now == then else [f"{where}: {then!r:.200} became {now!r:.200}"]
