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


def freeze() -> Path:
    places = ["--distpath", str(BUILD / "frozen"), "--workpath", str(BUILD / "work")]
    command = [sys.executable, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", *places]
    log = subprocess.run([*command, str(HERE / "orch-inbox.spec")], stderr=subprocess.PIPE, text=True)
    if log.returncode:
        sys.exit(log.stderr)
    return BUILD / "frozen" / "orch-inbox"


def pack(folder: Path) -> tuple[str, list[str], bytes]:
    """The content hash, the files beside the executable, and the archive."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    digest = hashlib.sha256()
    for path in files:
        digest.update(bytes(path.relative_to(folder)) + path.read_bytes())
    name = digest.hexdigest()[:20]
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
        tar.add(folder, name)
    names = [str(path.relative_to(folder)) for path in files if path.parent != folder]
    return name, names, gzip.compress(archive.getvalue(), 6)


def header(program: str, name: str, files: list[str]) -> bytes:
    text = (HERE / "header.sh").read_text()
    # The second line has one length for both programs, so that one asset can be turned into the other.
    for slot, value in {"PROGRAM": program.ljust(5), "HASH": name, "FILES": " ".join(files)}.items():
        text = text.replace(f"@{slot}@", value)
    return text.replace("@OFFSET@", f"{len(text.encode()) + 1:<8}").encode()


def main() -> None:
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two builds would share PyInstaller's folders
        name, files, archive = pack(freeze())
    for program in PROGRAMS:
        asset = ROOT / "skills" / program / "assets" / program
        replace_file(str(asset), header(program, name, files) + archive, 0o755)
        print(f"{asset.relative_to(ROOT)}  {asset.stat().st_size / 1e6:.1f} MB", file=sys.stderr)


if __name__ == "__main__":
    main()
