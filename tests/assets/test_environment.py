"""What children of an asset inherit."""

import re
import sys

import pytest
from support.shell import ROOT, asset

pytestmark = pytest.mark.engine("sqlite")

SET_BY_THE_LOOP = {
    "ORCH_WORKSPACE",
    "ORCH_PORT",
    "ORCH_DB",
    "ORCH_RUN",
    "ORCH_AGENT",
    "ORCH_THREAD",
    "ORCH_TASK",
    "ORCH_TIER",
    "ORCH_LINEAGE",
    "ORCH_MODEL",
    "PATH",
}
SET_BY_SH = {"PWD", "OLDPWD", "SHLVL", "_"}  # the loop starts a command with `cd` and `exec`

# Every word of the header, so that a variable which is added to it is tested too.
NAMES = {
    *re.findall(r"[A-Za-z_]\w*", (ROOT / "scripts/bundle/header.sh").read_text()),
    *("program", "asset", "cache", "user", "place", "folder", "file", "LD_LIBRARY_PATH_ORIG", "_PYI_MINE"),
}
CALLERS = {
    "unset": {},
    "empty": dict.fromkeys(NAMES, ""),
    "one": dict.fromkeys(NAMES, "1"),
    "awkward": {name: f"--as={name} 'a' \"b\" $c *\n\\ é\udcff" for name in NAMES},
}


@pytest.mark.parametrize("sh", ["/bin/sh", "bash --posix"])
@pytest.mark.parametrize("caller", CALLERS)
def test_children_get_exactly_the_callers_environment(shell, folder, caller, sh):
    env = CALLERS[caller] | {"PATH": "/usr/bin:/bin", "ORCH_DB": shell.db, "ORCH_CACHE": str(folder / "cache")}
    env |= {"TMPDIR": str(folder), "ORCH_RECONNECT": "30"}  # the loop gives the latter a default
    for call in ("first", "later"):
        shell(f"orch task add --run r --task {call} --dispatch")
        work = f"{sh} {asset('inbox')} work --agent w --once -- sh -c 'env -0 > env; inbox done --summary mine'"
        assert shell.run(work, env=env).returncode == 0
        entries = (folder / "env").read_bytes().decode(sys.getfilesystemencoding(), "surrogateescape").split("\0")
        seen = dict(entry.split("=", 1) for entry in entries if entry)
        assert seen["PATH"].endswith(env["PATH"])
        assert callers_own(seen) == callers_own(env)
        assert shell.task(call)["task"]["summary"] == "mine"


def callers_own(env):
    return {name: value for name, value in env.items() if name not in SET_BY_THE_LOOP | SET_BY_SH}
