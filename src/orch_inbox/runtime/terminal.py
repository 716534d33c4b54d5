"""What a command can ask of, and tell, whoever started it."""

from orch_inbox.core.views import QuestionView
from orch_inbox.typing_lite import TYPE_CHECKING, Callable

if TYPE_CHECKING:
    from orch_inbox.core.reports.frame import Frame

Prompter = Callable[[QuestionView, Callable[[], bool]], list[str] | None]
"""Shows a question at a terminal. Returns the answer, or None once the callback says that it is too late."""


class Display:
    """Where a long-running command tells a person what it is doing. This one tells nobody."""

    @property
    def is_watched(self) -> bool:
        return False

    def tell(self, kind: str, subject: str, text: str) -> None:
        """Show one line of news, such as a claim or an outcome."""

    def lines(self, lines: list[str]) -> None:
        """Show more of a log."""

    def busy(self, key: str, label: str | None) -> None:
        """Show something as in progress, or with no label as over."""

    def banner(self, title: str, *lines: str) -> None:
        """Mark the start of something large, such as a phase."""

    def frame(self, frame: "Frame | None") -> bool:
        """Show the latest look at a run. True if it is kept on a screen, false if its events were printed as lines."""
        return False

    def say(self, speaker: str, heading: str, text: str, *, is_user: bool) -> None:
        """Show one turn of a recorded conversation."""

    def close(self) -> None:
        """Take down what is in progress, before a prompt or the reply."""


class Terminal:
    def __init__(self, display: Display) -> None:
        self.display = display
        self.json = True
        self.prompter: Prompter | None = None
        self.prompt_via = "terminal"
        self.print_reply: Callable[[object], None] = lambda data: None
        self.replied = False

    def reply_now(self, data: object) -> None:
        """Reply before the end, as a server does."""
        self.print_reply(data)
        self.replied = True
