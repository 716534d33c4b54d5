"""What a long-running command is doing: a line for each piece of news, and on a terminal what is in progress."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from rich.text import Text

from orch_inbox.cli.views import reports, runs, watch
from orch_inbox.cli.views.style import console, one_line, plain, state
from orch_inbox.runtime.terminal import Display

if TYPE_CHECKING:
    from rich.live import Live
    from rich.progress import Progress, TaskID

    from orch_inbox.core.reports.frame import Frame


class TerminalDisplay(Display):
    def __init__(self) -> None:
        self._progress: Progress | None = None
        self._screen: Live | None = None
        self._headed = False
        self._rows: dict[str, TaskID] = {}
        self._lock = threading.RLock()

    @property
    def is_watched(self) -> bool:
        return console().is_terminal

    def tell(self, kind: str, subject: str, text: str) -> None:
        line = Text.assemble(
            (time.strftime("%H:%M:%S "), "dim"),
            state(kind, kind.ljust(9)),
            " ",
            plain(subject, "bold"),
            "  ",
            one_line(text),
        )
        console().print(line, soft_wrap=True)

    def lines(self, lines: list[str]) -> None:
        if lines:
            console().print(reports.log_lines(lines), soft_wrap=True)

    def busy(self, key: str, label: str | None) -> None:
        if not console().is_terminal:
            return
        with self._lock:
            if label:
                self._progress = self._progress or _start_progress()
                self._rows[key] = self._progress.add_task("", total=None, label=one_line(label))
            elif self._progress and key in self._rows:
                self._progress.remove_task(self._rows.pop(key))
            if not self._rows:  # an idle loop draws nothing, so it costs nothing and leaves room for a prompt
                self.close()

    def banner(self, title: str, *lines: str) -> None:
        from rich.panel import Panel

        console().print(
            Panel(plain("\n".join(lines)), title=plain(title, "bold"), title_align="left", border_style="cyan")
        )

    def frame(self, frame: Frame | None) -> bool:
        from rich.live import Live

        if not console().is_terminal:
            if frame and not self._headed:
                self._headed = True
                console().print(runs.heading(frame["run"]), runs.progress(frame["counts"], 0), soft_wrap=True)
            for event in frame["events"] if frame else ():
                console().print(watch.event_line(event), soft_wrap=True)
            return False
        if not self._screen:
            self._screen = Live(console=console(), screen=True, auto_refresh=False)
            self._screen.start()
        self._screen.update(watch.screen(frame, *console().size), refresh=True)
        return True

    def say(self, speaker: str, heading: str, text: str, *, is_user: bool) -> None:
        name = plain(speaker, "bold green" if is_user else "bold cyan")
        console().print(Text.assemble(name, "  ", plain(heading, "dim"), "\n", plain(text), "\n"))

    def close(self) -> None:
        with self._lock:
            for live in (self._progress, self._screen):
                if live:
                    live.stop()
            self._progress = self._screen = None
            self._rows.clear()


def _start_progress() -> Progress:
    from rich.progress import Progress, ProgressColumn, SpinnerColumn, Task, TimeElapsedColumn

    class Label(ProgressColumn):
        def render(self, task: Task) -> Text:
            return Text.assemble(task.fields["label"], no_wrap=True, overflow="ellipsis")

    progress = Progress(
        SpinnerColumn(), TimeElapsedColumn(), Label(), console=console(), transient=True, refresh_per_second=8
    )
    progress.start()
    return progress
