"""The one shape of every reply, whichever route the call came by."""

from orch_inbox.errors import ErrorView, OrchError
from orch_inbox.runtime.command import Command, Raw
from orch_inbox.runtime.context import Context
from orch_inbox.store.address import without_passwords
from orch_inbox.typing_lite import Any, Literal, TypedDict


class Success(TypedDict):
    ok: Literal[True]
    command: str
    data: Any  # what that command returns


class Failure(TypedDict):
    ok: Literal[False]
    command: str
    error: ErrorView


Envelope = Success | Failure


def run(ctx: Context, command: Command, raw: Raw) -> tuple[Envelope, int]:
    """Call a command, and return its envelope and exit code. Nothing escapes as a traceback."""
    try:
        return success(command.name, command.function(ctx, **command.bind(raw, ctx.caller.env))), 0
    except OrchError as error:
        refusal = error
    except OSError as error:
        refusal = OrchError("storage", f"{error.filename or 'the system refused'}: {error.strerror}")
    except KeyboardInterrupt:
        refusal = OrchError(
            "interrupted", "stopped by a signal", "Nothing is lost: look at the state, or run it again."
        )
    except Exception as error:
        if ctx.caller.env.get("ORCH_DEBUG"):
            raise
        refusal = OrchError("internal", f"a fault in this program: {error!r}", "ORCH_DEBUG=1 shows where.")
    if not refusal.shows:
        ctx.take_marks()
    refusal.hint = refusal.hint and ctx.command_line(refusal.hint)
    return failure(command.name, refusal)


def success(name: str, data: object) -> Success:
    return {"ok": True, "command": name, "data": data}


def failure(name: str, error: OrchError) -> tuple[Failure, int]:
    error.message = without_passwords(error.message)
    error.message = error.message.encode(errors="replace").decode()  # it may quote a path that is not UTF-8
    return {"ok": False, "command": name, "error": error.view()}, error.exit_code
