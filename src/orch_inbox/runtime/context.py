"""What a command is given: the connection, the caller and the terminal."""

import os

from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.runtime.caller import Caller
from orch_inbox.runtime.connection import Connection
from orch_inbox.runtime.scope import Scope
from orch_inbox.runtime.terminal import Terminal
from orch_inbox.text import quote
from orch_inbox.typing_lite import Callable

Mark = Callable[[Transaction], object]
"""Records that the caller has been shown something."""


class Context:
    def __init__(self, connection: Connection, caller: Caller, terminal: Terminal) -> None:
        self.connection = connection
        self.caller = caller
        self.terminal = terminal
        self._marks: list[Mark] = []
        self._secrets: list[str] | None = None

    @property
    def database(self) -> str:
        return self.connection.database.name

    @property
    def files(self) -> str:
        """The folder of this database's logs and worktrees."""
        return self.connection.database.files(self.caller.checkout)

    def secrets(self) -> list[str]:
        """The credentials that a child of ours would find in its environment, or in the project's `.env`."""
        from orch_inbox import credentials

        if self._secrets is None:
            values = credentials.values_in({**self.caller.env, **self.connection.database.environment()})
            project = self.caller.checkout or "." if self.connection.database.is_remote else os.path.dirname(self.files)
            values += credentials.values_in_env_files({".", project})
            self._secrets = sorted(values, key=len, reverse=True)
        return self._secrets

    def redact(self, text: str) -> str:
        """Mask the credentials in a worker's words or a command's output, before they are stored."""
        from orch_inbox import credentials

        return credentials.redact(text, self.secrets())

    def read(self) -> Scope:
        return self.connection.transaction(self.caller.actor, self.caller.via, write=False)

    def write(self, actor: str | None = None, via: str | None = None) -> Scope:
        return self.connection.transaction(actor or self.caller.actor, via or self.caller.via, write=True)

    def twin(self) -> "Context":
        """One for another thread, which may tell the terminal things but not prompt on it."""
        return Context(self.connection.twin(), self.caller.copy(), Terminal(self.terminal.display))

    def close(self) -> None:
        self.connection.close()

    def once_shown(self, mark: Mark) -> None:
        """Write `mark` only after the reply is out, so that a caller killed before then loses nothing."""
        self._marks.append(mark)

    def take_marks(self) -> list[Mark]:
        marks, self._marks = self._marks, []
        return marks

    def output_written(self) -> None:
        if marks := self.take_marks():
            try:
                with self.write() as tx:
                    for mark in marks:
                        mark(tx)
            except OrchError:
                pass  # the reply stands; the worst that follows is being shown something twice

    def command_line(self, line: str) -> str:
        """Complete a line to suggest, so that it reaches the same database as this call did."""
        ours = line.startswith(("orch ", "inbox ")) and not line.endswith("--help")
        return (
            f"{line} --db {quote(self.database)}" if ours and self.connection.flag and self.connection.is_open else line
        )
