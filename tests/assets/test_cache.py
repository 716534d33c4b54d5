"""Where an asset unpacks, and how that folder is mended and removed."""

import fcntl
import os
import re
import runpy
import subprocess
import time

import pytest
from support.shell import ROOT, asset, eventually, git, reply_of

pytestmark = pytest.mark.engine("sqlite")

HOUR, DAY = 3600, 24 * 3600
OTHER = "0123456789abcdef0123"


@pytest.fixture
def cache(bare_shell, tmp_path):
    bare_shell.env |= {"ORCH_CACHE": str(tmp_path / "the cache"), "TMPDIR": str(tmp_path)}
    return tmp_path / "the cache"


@pytest.fixture
def build(bare_shell, cache):
    """This build's folder in the cache."""
    bare_shell(f"{asset('orch')} init")
    [unpacked] = cache.iterdir()
    return unpacked


@pytest.fixture
def other(build, tmp_path):
    """An `inbox` of another build."""
    program = tmp_path / "other"
    program.write_bytes(asset("inbox").read_bytes().replace(build.name.encode(), OTHER.encode()))
    program.chmod(0o755)
    return program


@pytest.fixture
def sweep(bare_shell, build):
    """Calls this build when its hourly sweep is due, and lists the rest of the cache."""

    def sweep():
        age(build, 2 * HOUR)
        bare_shell(f"{asset('orch')} init")
        return {path.name for path in build.parent.iterdir()} - {build.name}

    return sweep


def age(folder, seconds):
    for path in (folder, *folder.glob("used")):
        os.utime(path, (time.time() - seconds,) * 2)


def inodes(folder):
    return {path: path.stat().st_ino for path in folder.rglob("*")}


@pytest.mark.parametrize("relative", [("ORCH_CACHE",), ("ORCH_CACHE", "XDG_CACHE_HOME"), ("HOME",)], ids="+".join)
def test_a_relative_cache_is_ignored_here_and_in_a_worktree(repo, shell, tmp_path, relative):
    shell("orch task add --run r --task a --execution-mode code --dispatch")
    env = {name: value for name, value in shell.env.items() if name not in ("ORCH_CACHE", "XDG_CACHE_HOME")}
    env |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)} | dict.fromkeys(relative, "here")
    shell(f"{asset('inbox')} work --agent w --once -- sh -c 'echo > new.txt; inbox done --summary mine'", env=env)
    assert git(repo, "diff", "--name-only", "main", "orch/r/a-1") == "new.txt"
    assert not list(repo.rglob("here"))
    assert len(list(tmp_path.rglob("lib/modules"))) == 1


def test_a_relative_tmpdir_is_ignored(bare_shell, folder, tmp_path):
    program = tmp_path / "orch"  # with the machine's temporary folders swapped for the test's
    head, end, rest = asset("orch").read_bytes().partition(b"\nexit 4\n")
    (tmp_path / "payload").write_bytes(head + end + rest)
    head = re.sub(rb"(/var)?/tmp/", f"{tmp_path}/".encode(), head)
    program.write_bytes(head.replace(b"_asset=$0", f"_asset='{tmp_path}/payload'".encode()) + end)
    env = bare_shell.env | {"ORCH_CACHE": "/proc/none", "TMPDIR": "here"}
    assert bare_shell.run(f"sh {program} init", env=env).returncode == 0
    assert not (folder / "here").exists()
    assert len(list(tmp_path.glob("orch-inbox-*/*/lib/modules"))) == 1


@pytest.mark.parametrize("place", [".", "cache"])
def test_in_a_checkout_it_hides_itself_from_git_and_nothing_else(repo, bare_shell, place):
    bare_shell(f"{asset('orch')} init", env=bare_shell.env | {"ORCH_CACHE": str(repo / place)})
    (repo / place / "mine.txt").touch()
    assert list((repo / place).glob("*/lib/modules"))
    assert git(repo, "status", "--porcelain", "-uall") == f"?? {os.path.normpath(f'{place}/mine.txt')}"


@pytest.mark.parametrize("files", ["orch-inbox", "lib/modules", "lib/apsw/*", "lib/libpython*", "**/*.sql", "**/*"])
def test_emptied_files_are_unpacked_again(bare_shell, build, files):
    contents = {path: path.read_bytes() for path in build.glob(files) if path.is_file()}
    for path in contents:
        os.truncate(path, 0)
    bare_shell(f"{asset('orch')} run create")
    assert contents and all(path.read_bytes() == content for path, content in contents.items())


@pytest.mark.parametrize("keep", [5, 15, 1000, -1])
def test_modules_cut_short_are_unpacked_again(bare_shell, build, keep):
    modules = build / "lib/modules"
    content = modules.read_bytes()
    modules.write_bytes(content[:keep])
    finished = bare_shell.run(f"{asset('inbox')} --as=orch run create --run once --json")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert modules.read_bytes() == content


def test_a_file_that_was_packed_empty_is_no_damage(bare_shell, cache, folder):
    packer = runpy.run_path(str(ROOT / "scripts/bundle/pack.py"))
    (folder / "payload").mkdir()
    (folder / "payload/py.typed").touch()
    (folder / "payload/orch-inbox").write_text("#!/bin/sh\necho started\n")
    (folder / "payload/orch-inbox").chmod(0o755)
    name, sizes, archive = packer["pack"](folder / "payload")
    (folder / "tiny").write_bytes(packer["header"]("orch", name, sizes) + archive)
    for _ in range(2):
        assert bare_shell.run("sh tiny").stdout == "started\n"
        (cache / name / "py.typed").unlink()


def test_an_asset_cut_short_says_so(bare_shell, cache, folder):
    (folder / "short").write_bytes(asset("inbox").read_bytes()[:100_000].replace(b"/var/tmp/", b"/proc/no/"))
    finished = bare_shell.run("sh short list")
    assert (finished.returncode, finished.stderr[:20]) == (4, "inbox: cannot unpack")
    assert not reply_of(bare_shell.start("sh short list --json"))["ok"]
    assert list(cache.iterdir()) == []


def test_a_build_is_removed_after_a_day_unused(bare_shell, cache, other, sweep):
    bare_shell.run(f"{other} --help")
    age(cache / OTHER, DAY - HOUR)
    assert sweep() == {OTHER}
    age(cache / OTHER, DAY + HOUR)
    assert sweep() == set()
    assert bare_shell.run(f"{other} --help").returncode == 0


def test_a_new_build_sweeps_at_its_first_call(bare_shell, cache, build, other):
    age(build, 2 * DAY)
    bare_shell.run(f"{other} --help")
    assert [path.name for path in cache.iterdir()] == [OTHER]


def test_two_builds_in_use_leave_each_other_alone(bare_shell, cache, other, sweep):
    bare_shell.run(f"{other} --help")
    before = inodes(cache)
    for _ in range(2):
        age(cache / OTHER, 2 * DAY)
        bare_shell.run(f"{other} --help")
        sweep()
    assert inodes(cache) == before


def test_a_running_build_stays_however_old(shell, folder, cache, other, sweep):
    shell("orch task add --run r --task a --dispatch")
    command = "touch began; until [ -e go ]; do sleep 0.05; done"
    loop = shell.start(f"{other} work --json --agent w --once -- sh -c '{command}'")
    eventually((folder / "began").exists)
    age(cache / OTHER, 30 * DAY)
    assert sweep() == {OTHER}
    with open(cache / OTHER / "lib/modules") as modules, pytest.raises(BlockingIOError):
        fcntl.flock(modules, fcntl.LOCK_EX | fcntl.LOCK_NB)
    (folder / "go").touch()
    loop.communicate(timeout=60)
    assert (loop.returncode, shell.task("a")["task"]["status"]) == (0, "done")
    assert sweep() == set()


def test_the_lock_alone_keeps_a_build(bare_shell, cache, other, sweep):
    bare_shell.run(f"{other} --help")
    age(cache / OTHER, 30 * DAY)
    with open(cache / OTHER / "lib/modules") as modules:
        fcntl.flock(modules, fcntl.LOCK_SH)
        assert sweep() == {OTHER}


def test_a_running_executable_alone_keeps_a_build(bare_shell, cache, sweep):
    (cache / OTHER).mkdir()
    with open("/bin/sh", "rb") as sh:
        (cache / OTHER / "orch-inbox").write_bytes(sh.read())
    (cache / OTHER / "orch-inbox").chmod(0o755)
    bare_shell.start(f"'{cache / OTHER}/orch-inbox' -c 'read line'", stdin=subprocess.PIPE)
    age(cache / OTHER, 30 * DAY)
    assert sweep() == {OTHER}


def test_abandoned_unpacking_is_removed_and_what_is_not_ours_stays(cache, tmp_path, sweep):
    strangers = {"notes", "unpacking.photos", "f" * 20}
    for name in strangers:
        (cache / name / "mine").mkdir(parents=True)
    for name in ("unpacking.killed", "unpacking.active"):
        (cache / name / OTHER / "lib").mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/orch-inbox").touch()
    (cache / OTHER).symlink_to(tmp_path / "elsewhere")
    for name in (*strangers, OTHER, "unpacking.killed"):
        age(cache / name, 30 * DAY)
    assert sweep() == {*strangers, OTHER, "unpacking.active"}
