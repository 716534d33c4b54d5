"""Where the bundle starts, in place of PyInstaller's own loader, which takes a fifth of a call.

Every Python module is in one file, uncompressed: an index of `name offset size is_package` lines, then the code.
"""

import gc
import marshal
import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import SourcelessFileLoader

gc.disable()  # start-up makes no garbage worth looking for
sys.frozen = True
modules = os.open(f"{sys._MEIPASS}/modules", os.O_RDONLY)
index = os.pread(modules, int(os.pread(modules, 10, 0)), 0)


class Bundled(SourcelessFileLoader):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if (line := index.find(f"\n{name} ".encode())) < 0:
            return None
        offset, size, is_package = map(int, index[line : line + 300].split(None, 4)[1:4])
        folder = f"{sys._MEIPASS}/{name.replace('.', '/')}"
        loader = cls(name, f"{folder}/__init__.pyc" if is_package else f"{folder}.pyc")
        loader.place = size, len(index) + offset
        spec = ModuleSpec(name, loader, origin=loader.path)
        spec.has_location, spec.submodule_search_locations = True, [folder] if is_package else None
        return spec

    def get_code(self, name):
        return marshal.loads(os.pread(modules, *self.place))


def import_apsw():
    """It wants only `collections.abc`, which is loaded already under another name. The package around it is slow."""
    sys.modules["collections"] = sys.modules["collections.abc"] = sys.modules["_collections_abc"]
    __import__("apsw")
    del sys.modules["collections"], sys.modules["collections.abc"]


def restore_environment():
    """So that git, checks and agents get the caller's own."""
    for name in [name for name in os.environ if name.startswith("_PYI_") or name == "LD_LIBRARY_PATH"]:
        del os.environ[name]
    if library_path:
        os.environ["LD_LIBRARY_PATH"] = library_path


program, asset, library_path = sys.argv[1:4]  # from the header
sys.argv[:4] = [program]
sys.meta_path.insert(-1, Bundled)
restore_environment()
import_apsw()

from orch_inbox import installation  # noqa: E402
from orch_inbox.cli.main import start  # noqa: E402

installation.ASSET = os.path.abspath(asset)
gc.freeze()
gc.set_threshold(20_000)
gc.enable()
start(program)
