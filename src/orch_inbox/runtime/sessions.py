"""For front ends that stay up: commands called with JSON arguments, on connections that stay open."""

from weakref import WeakSet

from orch_inbox.errors import OrchError
from orch_inbox.runtime import envelope
from orch_inbox.runtime.command import Command
from orch_inbox.runtime.context import Context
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
            ctx.connection.cancel()
        while self._idle:
            self._idle.pop().close()


def call(ctx: Context, command: Command, arguments: Data) -> envelope.Envelope:
    try:
        raw = command.raw_from(arguments)
    except OrchError as error:
        return envelope.failure(command.name, error)[0]
    reply, _ = envelope.run(ctx, command, raw)
    if reply["ok"] is False and reply["error"]["code"] == "no_database":
        ctx.connection.forget()  # it may have been made anew, or have moved, since this connection was opened
        reply, _ = envelope.run(ctx, command, raw)
    return reply
