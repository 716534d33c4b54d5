"""For front ends that stay up: commands called with JSON arguments, on connections that stay open."""

from weakref import WeakSet

from orch_inbox.commands import envelope
from orch_inbox.commands.context import Context
from orch_inbox.commands.signature import Command
from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Data


class Sessions:
    """Lends each call a context of its own, so that a waiting call holds up no other."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._idle: list[Context] = []
        self._lent = WeakSet[Context]()

    def take(self) -> Context:
        try:
            ctx = self._idle.pop()
        except IndexError:
            ctx = self._ctx.twin()
        self._lent.add(ctx)
        return ctx

    def give_back(self, ctx: Context) -> None:
        ctx.take_marks()
        self._lent.discard(ctx)
        self._idle.append(ctx)

    def close(self) -> None:
        for ctx in list(self._lent):
            ctx.cancel()
        while self._idle:
            self._idle.pop().close()


def call(ctx: Context, command: Command, arguments: Data) -> tuple[Data, int]:
    try:
        return envelope.run(ctx, command, command.raw_from(arguments))
    except OrchError as error:
        return envelope.failure(command.name, error)
