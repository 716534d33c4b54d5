"""Where the bundle starts, in place of PyInstaller's own loader, which takes a fifth of a call.

Every Python module is in one file, uncompressed: the index's size and the file's, in ten digits each; an index of
`name offset size is_package` lines; then the code.
"""

import fcntl
import gc
import marshal
import os
import sys
import time
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import SourcelessFileLoader

gc.disable()  # start-up makes no garbage worth looking for
sys.frozen = True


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
        spec.cached = loader.path  # which importlib would work out at some length
        return spec

    def exec_module(self, module):
        exec(self.get_code(None), vars(module))

    def get_code(self, name):
        return marshal.loads(os.pread(modules, *self.place))


def import_apsw():
    """It wants only `collections.abc`, which is loaded already under another name. The package around it is slow."""
    sys.modules["collections"] = sys.modules["collections.abc"] = sys.modules["_collections_abc"]
    __import__("apsw")
    del sys.modules["collections"], sys.modules["collections.abc"]


def restore_environment():
    """So that git, checks and agents get the caller's own. The header gives NAME=VALUE, or NAME if it was unset."""
    while not sys.argv[0].startswith("--as="):
        name, was_set, value = sys.argv.pop(0).partition("=")
        if was_set:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)


def open_modules():
    path = f"{sys._MEIPASS}/modules"
    try:
        modules = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(modules, fcntl.LOCK_SH)  # for as long as we run, no other build sweeps this one away
        except OSError:
            pass  # where there are no locks, a sweep gets none either
        sizes = os.pread(modules, 20, 0)
        if sizes[10:] == b"%10d" % os.stat(path).st_size:
            return modules, os.pread(modules, int(sizes[:10]), 0)
        os.unlink(path)  # it is cut short, which the header cannot see
    except FileNotFoundError:
        pass
    except OSError as error:
        print(f"{path} is damaged and cannot be replaced: {error.strerror}. Delete it.", file=sys.stderr, flush=True)
        os._exit(4)
    return os.execv("/bin/sh", ["sh", asset, *sys.argv])  # the header unpacks what is missing


def keep_house():
    """Once an hour, marks this build as in use and removes those that are not."""
    build = os.path.dirname(sys._MEIPASS)
    try:
        if abs(time.time() - os.stat(f"{build}/used").st_mtime) < 3600:
            return
    except OSError:
        pass
    try:
        os.close(os.open(f"{build}/used", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
        from sweep import sweep

        sweep(os.path.dirname(build))
    except OSError:
        pass  # a sandbox keeps the cache read-only


asset = os.path.abspath(sys.argv[1])  # from the header, like all up to --as=PROGRAM
del sys.argv[:2]
restore_environment()
modules, index = open_modules()
program = sys.argv[0] = sys.argv[0].removeprefix("--as=")
sys.meta_path.insert(-1, Bundled)
import_apsw()
keep_house()  # after apsw, which must find `collections` not yet imported

from orch_inbox import installation  # noqa: E402
from orch_inbox.cli.main import start  # noqa: E402

installation.ASSET = asset
gc.freeze()
gc.set_threshold(20_000)
gc.enable()
start(program)
