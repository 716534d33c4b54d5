"""Where the bundle starts. The header passes the program's name, the asset's path and VIRTUAL_ENV first."""

import gc
import os
import sys

gc.disable()  # start-up makes no garbage worth looking for

from orch_inbox import installation  # noqa: E402
from orch_inbox.cli.main import start  # noqa: E402

program, asset, virtual_env = sys.argv[1:4]
sys.argv[:4] = [program]
installation.ASSET = os.path.abspath(asset)

# Undo what PyInstaller did to the environment, so that git, checks and agents get the caller's own.
for name in [name for name in os.environ if name.startswith("_PYI_") or name == "LD_LIBRARY_PATH"]:
    del os.environ[name]
if "LD_LIBRARY_PATH_ORIG" in os.environ:
    os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")
if virtual_env:
    os.environ["VIRTUAL_ENV"] = virtual_env

gc.freeze()
gc.enable()
start(program)
