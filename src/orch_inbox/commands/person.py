"""What a command can ask of, and tell, a person at the terminal."""

from orch_inbox.typing_lite import Callable, Data

Prompter = Callable[[Data, Callable[[], bool]], list[str] | None]
"""Shows a question at a terminal. Returns the answer, or None once the callback says that it is too late."""


class Display:
    """Where a long-running command tells a person what it is doing. This one tells nobody."""

    def tell(self, kind: str, subject: str, text: str) -> None:
        """One line of news, such as a claim or an outcome."""

    def busy(self, key: str, label: str | None) -> None:
        """Show something as in progress, or with no label as over."""

    def banner(self, title: str, *lines: str) -> None:
        """The start of something large, such as a phase."""

    def frame(self, frame: Data | None) -> bool:
        """The latest look at a run. True if it is kept on a screen, false if its events were printed as lines."""
        return False

    def replay(self, turns: list[Data]) -> None:
        """A recorded conversation, at its own pace."""

    def close(self) -> None:
        """Take down what is in progress, before a prompt or the reply."""
