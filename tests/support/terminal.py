"""A program on a real pseudo-terminal."""

import os
import pty
import re
import select

from support.shell import PATIENCE, eventually


class Terminal:
    def __init__(self, shell, line, *more, **how):
        self._keyboard, screen = pty.openpty()
        streams = {"stdin": screen, "stdout": screen, "stderr": screen} | how
        self.process = shell.start(line, *more, env=shell.env | {"TERM": "xterm"}, **streams)
        os.close(screen)
        self.raw = b""

    @property
    def text(self):
        try:
            while select.select([self._keyboard], [], [], 0)[0]:
                self.raw += os.read(self._keyboard, 65536)
        except OSError:
            pass  # the program has gone
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", self.raw.decode(errors="replace"))

    def expect(self, text, times=1):
        eventually(lambda: self.text.count(text) >= times)

    def type(self, line):
        os.write(self._keyboard, line.encode() + b"\n")

    def end(self):
        eventually(lambda: self.text is not None and self.process.poll() is not None)
        return self.process.wait(PATIENCE)
