"""Start-up is most of a call, so what a hot call may import is a list."""

import sys

import pytest
from support.shell import ROOT

pytestmark = pytest.mark.engine("sqlite")

ALLOWED = {"orch_inbox"}
SCRIPT = """
import os, sys
sys.path[:0] = {paths!r}
import apsw
del sys.modules["collections"], sys.modules["collections.abc"]  # the asset loads apsw without them
print("START", file=sys.stderr)
from orch_inbox.cli.main import start
start(sys.argv.pop(1))
"""


def test_hot_calls_import_nothing_heavy(shell):
    script = SCRIPT.format(paths=[str(ROOT / "src"), *(path for path in sys.path if path.endswith("site-packages"))])

    def imports(line):
        finished = shell.run(f"{sys.executable} -S -X importtime -c", script, *line.split(), "--json")
        assert finished.returncode == 0, finished.stdout
        names = {
            row.rpartition("|")[2].strip().partition(".")[0]
            for row in finished.stderr.partition("START\n")[2].splitlines()
        }
        assert "orch_inbox" in names
        return {name for name in names if not name.startswith("_")} - ALLOWED

    assert imports("orch task add --run r --task a --dispatch") == imports("inbox claim --agent w") == set()
    shell.env |= {"ORCH_AGENT": "w", "ORCH_THREAD": shell.task("a")["task"]["thread_id"], "ORCH_RUN": "r"}
    assert imports("inbox ask --prompt Q") == set()
    question = shell("orch question list")["questions"][0]["question_id"]
    for line in (
        *(
            "orch question list",
            f"orch question answer {question} --answer A",
            "inbox progress",
            "inbox fetch",
            "inbox show",
        ),
        *("inbox fail --summary s", "orch wait", "orch reconcile", "orch retry --task a", "orch status", "orch cancel"),
    ):
        assert imports(line) == set(), line
