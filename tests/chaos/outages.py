"""Faults that hit everybody at once: a full disk, and a server that goes away."""

import os
import resource
import shutil
import subprocess
from contextlib import suppress

from chaos.journal import now


class Disk:
    """Holds the SQLite file, the repositories and the worktrees. It is a tmpfs where one may be mounted."""

    def __init__(self, folder, megabytes, *, may_mount):
        self.folder = folder
        folder.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "orch-chaos", folder]
        self.mounted = may_mount and shutil.which("mount") and not subprocess.run(mount, capture_output=True).returncode
        self.kind = "tmpfs" if self.mounted else "RLIMIT_FSIZE"
        self._file_limit = None

    def limit(self, process):
        if (size := self._file_limit) is not None:
            process.limit_files(size)
            if self._file_limit is None:  # it was lifted meanwhile
                process.limit_files(resource.RLIM_INFINITY)

    def fill(self, world, room):
        if not self.mounted:
            self._file_limit = room
            for process in list(world.running):
                self.limit(process)
            return
        with open(self.folder / "filler", "ab") as filler:
            while (free := shutil.disk_usage(self.folder).free - room) > 0:
                with suppress(OSError):  # somebody else took some of it first
                    os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, min(free, 1 << 24))

    def free(self, world):
        (self.folder / "filler").unlink(missing_ok=True)
        self._file_limit = None
        for process in [] if self.mounted else list(world.running):
            process.limit_files(resource.RLIM_INFINITY)

    def close(self, *, keep):
        if self.mounted:
            if keep:
                shutil.copytree(
                    self.folder, self.folder.with_name("disk-copy"), ignore=shutil.ignore_patterns("*bell*")
                )
            subprocess.run(["umount", "--lazy", self.folder], check=True)


def fill_disk(world, every):
    for random in _now_and_then(world, "full disk", every):
        room, enough = random.choice((0, 8192, 40960)), world.storage_errors + random.randint(3, 10)
        for _ in range(40):  # the log has room of its own, so it takes a while to hurt
            world.disk.fill(world, room)
            if world.over.wait(0.1) or world.storage_errors >= enough:
                break
        world.disk.free(world)


def restart_server(world, every, server):
    for random in _now_and_then(world, "server restart", every):
        server.control("restart", "--mode", random.choice(("immediate", "immediate", "fast")))


def _now_and_then(world, kind, every):
    """Yields about once in `every` kills, and notes how long the caller then took."""
    random, due = world.random(kind), 0
    while True:
        due += every * random.uniform(0.5, 1.5)
        while world.kills < due:
            if world.calm.wait(0.05):
                return
        began = now()
        yield random
        world.journal.outages.append((kind, began, now()))
