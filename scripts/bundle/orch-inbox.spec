# The PyInstaller recipe: one folder, with nothing that runs at start-up but our own entry point.
import py_compile
import sys
from importlib.metadata import files
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules

here = Path(SPECPATH)
package = here.parent.parent / "src" / "orch_inbox"
data = [
    (str(file), str(Path("orch_inbox") / file.parent.relative_to(package)))
    for folder in ("store/migrations", "pipeline", "guard", "web/static", "skills/orch", "skills/inbox")
    for file in (package / folder).rglob("*")
    if file.is_file() and file.suffix not in (".py", ".pyc") and "assets" not in file.relative_to(package).parts
]
data += [(str(Path(sys.executable).with_name("shfmt")), "."), (str(here / "shfmt-LICENSE"), ".")]
BY_NAME = ["anyio._backends._asyncio", "uvicorn.lifespan.off", "uvicorn.loops.asyncio", "uvicorn.protocols.http.h11_impl"]
UNUSED = """
    _bz2 _codecs_cn _codecs_hk _codecs_iso2022 _codecs_jp _codecs_kr _codecs_tw _lzma _multibytecodec _sqlite3
    apsw._unicode curses doctest IPython ipywidgets pdb pydoc readline setuptools sqlite3
    tkinter unittest xml xmlrpc attr _curses hypothesis mypy pytest _pytest playwright websockets trio
""".split()

# Compiled tomli imports its run-time library from C, where PyInstaller cannot see it.
mypyc_runtimes = [file.name.partition(".")[0] for file in files("tomli") if "__mypyc" in file.name]

analysis = Analysis(
    [str(here / "entry.py")],
    datas=data,
    hiddenimports=mypyc_runtimes + BY_NAME + collect_submodules("orch_inbox", lambda name: "__main__" not in name),
    excludes=UNUSED,
)
entry = [script for script in analysis.scripts if script[0] == "entry"]  # no run-time hooks: they import `inspect`
modules = PYZ(analysis.pure)
stand_in = py_compile.compile(str(here / "no_ctypes_hook.py"), str(Path(workpath) / "no_ctypes_hook.pyc"), "ctypes hook")
modules.dependencies = [
    (name, stand_in if name == "pyimod03_ctypes" else path, kind) for name, path, kind in modules.dependencies
]
program = EXE(
    modules,
    entry,
    [("X utf8=1", None, "OPTION")],
    exclude_binaries=True,
    name="orch-inbox",
    strip=True,
    contents_directory="lib",
)
COLLECT(program, analysis.binaries, analysis.datas, strip=True, name="orch-inbox")
