"""Freezes the package with PyInstaller, and appends it to the shell header once for each program."""

import fcntl
import gzip
import hashlib
import io
import subprocess
import sys
import tarfile
from pathlib import Path

from orch_inbox.installation import PROGRAMS, replace_file

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
BUILD = ROOT / "build"

# What the header sets or unsets outside a subshell. The caller's values of these show in `ps`, hence the odd names.
BORROWED = (
    *("_aside", "_asset", "_cache", "_file", "_folder", "_path", "_place", "_user"),
    *("LD_LIBRARY_PATH", "PYINSTALLER_RESET_ENVIRONMENT", "_PYI_APPLICATION_HOME_DIR", "_PYI_ARCHIVE_FILE"),
    *("_PYI_LINUX_PROCESS_NAME", "_PYI_PARENT_PROCESS_LEVEL", "_PYI_SPLASH_IPC"),
)


def freeze() -> Path:
    places = ["--distpath", str(BUILD / "frozen"), "--workpath", str(BUILD / "work")]
    command = [sys.executable, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", *places]
    log = subprocess.run([*command, str(HERE / "orch-inbox.spec")], stderr=subprocess.PIPE, text=True)
    if log.returncode:
        sys.exit(log.stderr)
    folder = BUILD / "frozen" / "orch-inbox"
    (folder / ".gitignore").write_text("*\n")  # the cache may be inside a checkout
    return folder


def pack(folder: Path) -> tuple[str, dict[str, int], bytes]:
    """The content hash, each file's size, and the archive."""
    files = {str(path.relative_to(folder)): path for path in sorted(folder.rglob("*")) if path.is_file()}
    digest = hashlib.sha256()
    for file, path in files.items():
        digest.update(file.encode() + path.read_bytes())
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name)
    sizes = {file: path.stat().st_size for file, path in files.items()}
    return digest.hexdigest()[:20], sizes, gzip.compress(archive.getvalue(), 6)


def header(program: str, name: str, sizes: dict[str, int]) -> bytes:
    text = (HERE / "header.sh").read_text()
    slots = {
        # The second line has one length for both programs, so that one asset can be turned into the other.
        "PROGRAM": program.ljust(5),
        "HASH": name,
        "FILES": " ".join(file for file, size in sizes.items() if size),
        "EMPTY_FILES": " ".join(file for file, size in sizes.items() if not size),
        "BORROWED": " ".join(f'"{variable}${{{variable}+=${variable}}}"' for variable in BORROWED),
        "BORROWED_COUNT": str(len(BORROWED)),
    }
    for slot, value in slots.items():
        text = text.replace(f"@{slot}@", value)
    return text.replace("@OFFSET@", f"{len(text.encode()) + 1:<8}").encode()


def main() -> None:
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two builds would share PyInstaller's folders
        name, sizes, archive = pack(freeze())
    for program in PROGRAMS:
        asset = ROOT / "skills" / program / "assets" / program
        replace_file(str(asset), header(program, name, sizes) + archive, 0o755)
        print(f"{asset.relative_to(ROOT)}  {asset.stat().st_size / 1e6:.1f} MB", file=sys.stderr)


if __name__ == "__main__":
    main()
