# The PyInstaller recipe. It finds the modules and libraries and gives the executable; entry.py does the loading.
import ast
import marshal
import sys
import zipfile
from importlib.metadata import files
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules

here, work = Path(SPECPATH), Path(workpath)
package = here.parent.parent / "src" / "orch_inbox"

IMPORTED_BY_NAME = [
    *collect_submodules("orch_inbox", lambda name: "__main__" not in name),
    *(file.name.partition(".")[0] for file in files("tomli") if "__mypyc" in file.name),
    *("anyio._backends._asyncio", "uvicorn.lifespan.off", "uvicorn.protocols.http.h11_impl", "uvicorn.loops.asyncio"),
]
UNUSED = """
    _bz2 _codecs_cn _codecs_hk _codecs_iso2022 _codecs_jp _codecs_kr _codecs_tw _curses _lzma _multibytecodec _pytest
    _sqlite3 apsw._unicode attr curses doctest hypothesis IPython ipywidgets jsonschema mypy pdb playwright pydoc pytest
    readline setuptools sqlite3 tkinter trio unittest websockets xml xmlrpc
""".split()
NEEDED_TO_BOOT = ("encodings/__init__.pyc", "encodings/aliases.pyc", "encodings/utf_8.pyc", "encodings/ascii.pyc")


def data_files():
    for folder in ("store", "pipeline", "guard", "clients", "web", "skills/orch", "skills/inbox"):
        for file in (package / folder).rglob("*"):
            if file.is_file() and file.suffix not in (".py", ".pyc") and "assets" not in file.relative_to(package).parts:
                yield str(file), str(Path("orch_inbox") / file.parent.relative_to(package))
    yield str(Path(sys.executable).with_name("shfmt")), "."
    yield str(here / "shfmt-LICENSE"), "."


def without_unread_annotations(source):
    """Only a command's are read at run time, and its options are its keyword-only parameters."""
    tree = ast.parse(source)
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef):
            function.returns = None
            for parameter in function.args.args:
                parameter.annotation = None
    return tree


def compiled(analysis, base_library):
    """Each module's name, whether it is a package, and its code."""
    for name, path, _ in analysis.pure:
        is_namespace = path in ("-", None)
        is_package = is_namespace or Path(path).stem == "__init__"
        source = b"" if is_namespace else Path(path).read_bytes()
        source = without_unread_annotations(source) if name.startswith("orch_inbox") else source
        yield name, is_package, marshal.dumps(compile(source, f"{name.replace('.', '/')}.py", "exec", dont_inherit=True))
    for file in base_library.namelist():
        name = file.removesuffix(".pyc").removesuffix("/__init__").replace("/", ".")
        yield name, file.endswith("__init__.pyc"), base_library.read(file)[16:]


def write_modules(path, modules):
    lines, code = [], bytearray()
    for name, is_package, content in sorted(modules, key=lambda module: (not module[0].startswith("orch_inbox"), module)):  # the index is searched from its start
        lines.append(f"\n{name} {len(code)} {len(content)} {int(is_package)}")
        code += content
    index = "".join(lines).encode()
    path.write_bytes(b"%10d%10d" % (20 + len(index), 20 + len(index) + len(code)) + index + code)


analysis = Analysis([str(here / "entry.py")], datas=list(data_files()), hiddenimports=IMPORTED_BY_NAME, excludes=UNUSED)
data = {name: (name, path, kind) for name, path, kind in analysis.datas}
# Python reads the zip's whole directory at every start, so it keeps only what comes before entry.py.
with zipfile.ZipFile(data["base_library.zip"][1]) as base_library, zipfile.ZipFile(work / "boot.zip", "w") as boot:
    write_modules(work / "modules", compiled(analysis, base_library))
    for name in NEEDED_TO_BOOT:
        boot.writestr(zipfile.ZipInfo(name), base_library.read(name))
for name, file in (("base_library.zip", "boot.zip"), ("modules", "modules")):
    data[name] = (name, str(work / file), "DATA")
# The header checks each file at every call. Of a package's metadata, only its version and licence are wanted.
kept = [entry for name, entry in data.items() if ".dist-info/" not in name or "METADATA" in name or "licenses/" in name or "entry_points" in name]

no_archive = PYZ([])
no_archive.dependencies = []
program = EXE(
    no_archive,
    [script for script in analysis.scripts if script[0] == "entry"],
    [("X utf8=1", None, "OPTION")],
    exclude_binaries=True,
    name="orch-inbox",
    strip=True,
    contents_directory="lib",
)
COLLECT(program, analysis.binaries, kept, strip=True, name="orch-inbox")
