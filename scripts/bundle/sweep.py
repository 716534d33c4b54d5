"""Removes from the cache what other builds and killed first calls have left there."""

import fcntl
import os
import re
import shutil
import time
from contextlib import ExitStack, suppress

HOUR = 3600
DAY = 24 * HOUR


def sweep(cache):
    """The cache may be a folder with other things in it, so only what is plainly ours goes."""
    for name in os.listdir(cache):
        path = f"{cache}/{name}"
        with suppress(OSError):  # it is running, or another sweep was first
            if os.path.islink(path) or os.stat(path).st_uid != os.geteuid():
                continue
            if is_build(path) and idle(path) > DAY:
                discard_unless_running(path)
            elif is_scratch(path) and idle(path) > HOUR:
                shutil.rmtree(set_aside(path))


def is_build(path):
    has_our_files = os.path.exists(f"{path}/orch-inbox") or os.path.exists(f"{path}/lib/modules")
    return has_our_files and re.fullmatch("[0-9a-f]{20}", os.path.basename(path))


def is_scratch(path):
    if not re.fullmatch(r"unpacking\.\w{6}", os.path.basename(path)):
        return False
    return all(re.fullmatch(r"[0-9a-f]{20}|\.gitignore", name) for name in os.listdir(path))


def idle(path):
    """Seconds since it was unpacked, or since entry.py last marked it."""
    return time.time() - max(os.stat(mark).st_mtime for mark in (path, f"{path}/used") if os.path.exists(mark))


def discard_unless_running(build):
    # Linux refuses this while the file runs, which covers a process that has yet to take its lock.
    with suppress(FileNotFoundError):
        os.close(os.open(f"{build}/orch-inbox", os.O_WRONLY))
    with ExitStack() as held:
        with suppress(FileNotFoundError):
            fcntl.flock(held.enter_context(open(f"{build}/lib/modules", "r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        scratch = new_scratch(build)
        os.mkdir(scratch, 0o700)
        os.rename(build, f"{scratch}/{os.path.basename(build)}")
    shutil.rmtree(scratch)


def set_aside(scratch):
    """So that a first call which was only frozen cannot go on to publish half a folder."""
    os.rename(scratch, renamed := new_scratch(scratch))
    return renamed


def new_scratch(beside):
    """Named like the header's, so that a later sweep finishes the job if this one is killed."""
    return f"{os.path.dirname(beside)}/unpacking.{os.urandom(3).hex()}"
