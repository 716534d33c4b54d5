"""Short trials: the product passes, and each fault put into it is found."""

import os
import re
import subprocess
import sys

import pytest
from support.shell import ROOT

from chaos.breaks import BREAKS
from chaos.journal import IN_TRANSACTION, REPLY_HELD

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it watches processes through /proc")

IN_CI = ("store-twice",)
slow = pytest.mark.slow


@pytest.fixture
def chaos():
    def run(line, **env):
        command = [sys.executable, "-m", "chaos", *line.split()]
        env = os.environ | {"PYTHONPATH": str(ROOT / "tests"), **env}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    "line",
    [
        "--kills 150",
        pytest.param("--kills 300 --no-mount", marks=slow),
        pytest.param("--kills 60 --postgres", marks=slow),
    ],
)
def test_nothing_is_lost_or_done_twice(chaos, line):
    trial = chaos(line)
    assert trial.returncode == 0, trial.stdout + trial.stderr
    kills, inside, held = (
        int(re.search(rf"{label}: (\d+)", trial.stdout)[1]) for label in ("kills", IN_TRANSACTION, REPLY_HELD)
    )
    assert inside and held and inside + held >= kills / 10, trial.stdout


@pytest.mark.parametrize("fault", [pytest.param(name, marks=() if name in IN_CI else slow) for name in BREAKS])
def test_a_broken_product_is_found_out(chaos, fault, tmp_path):
    kills, settle = (10, 60) if fault in IN_CI else (700 if fault == "land-the-withdrawn" else 250, 15)
    trial = chaos(f"--break {fault} --kills {kills} --settle {settle}", TMPDIR=str(tmp_path))
    assert trial.returncode == 1
    assert f"problem: {BREAKS[fault].found_as}:" in trial.stdout, trial.stdout + trial.stderr


def test_the_harness_imports_nothing_of_the_product():
    check = "import sys, chaos.trial; sys.exit('orch_inbox' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=ROOT / "tests").returncode == 0
