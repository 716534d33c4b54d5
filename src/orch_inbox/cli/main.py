"""The entry point of both programs."""

import _signal  # type: ignore[import-not-found]  # `signal` imports `enum`, which a hot call cannot afford
import os
import sys

from orch_inbox import commands, jsontext
from orch_inbox.cli import fast_parser
from orch_inbox.cli.catalog import COMMANDS
from orch_inbox.core.views import QuestionView
from orch_inbox.errors import OrchError
from orch_inbox.runtime import envelope
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Callable


def orch() -> None:
    start("orch")


def inbox() -> None:
    start("inbox")


def start(program: str) -> None:
    for number in (_signal.SIGTERM, _signal.SIGHUP):  # end as on Ctrl-C: roll back, checkpoint, stop children
        if _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, _signal.default_int_handler)
    try:
        status = run(program, sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    except OSError as error:
        print(f"{program}: cannot write the reply: {error.strerror}", file=sys.stderr, flush=True)
        status = 4
    os._exit(status)  # all is flushed and closed; tearing the interpreter down would add a tenth to a call


def run(program: str, argv: list[str]) -> int:
    if argv[:1] == ["--acp-bridge"]:  # a loop's own child
        from orch_inbox.loop import acp_bridge

        return acp_bridge.main(argv[1:])
    call = fast_parser.read(program, argv) or _ask_typer(program, argv)
    if isinstance(call, int):
        return call
    command, ctx = call.command, commands.new_context(call.db)
    terminal = ctx.terminal
    terminal.json = call.json
    if program == "orch":
        ctx.caller.actor = ctx.caller.env.get("ORCH_AGENT") or ctx.caller.actor
    terminal.print_reply = lambda data: _print(program, envelope.success(command.name, data), as_json=call.json)
    if command.name == "guard hook":
        return _run_hook(ctx, call)
    if not call.json:
        from orch_inbox.cli.views.activity import TerminalDisplay

        terminal.display = TerminalDisplay()
    if "relay" in call.raw:
        from orch_inbox.cli import relay

        terminal.prompter, terminal.prompt_via = relay.ask, "local"
    elif os.isatty(0):
        terminal.prompter = _prompt
    try:
        reply, status = envelope.run(ctx, command, call.raw)
        terminal.display.close()
        if not terminal.replied or status:
            _print(program, reply, as_json=call.json and not terminal.replied, as_lines="jsonl" in call.raw)
        ctx.output_written()
        return status
    finally:
        ctx.close()


def _run_hook(ctx: Context, call: fast_parser.Call) -> int:
    """A client lets the command run after any exit but 2, so that is what every failure must be."""
    reason = "the guard was interrupted"
    try:
        reply, _ = envelope.run(ctx, call.command, call.raw)
        ctx.close()
        if reply["ok"] is True:
            return 0
        reason = f"{reply['error']['message']}. {reply['error']['hint'] or ''}"
    except BaseException:
        pass
    print(f"Not run: {reason}", file=sys.stderr, flush=True)
    return 2


def _prompt(question: QuestionView, still_open: Callable[[], bool]) -> list[str] | None:
    from orch_inbox.cli import prompt

    return prompt.ask(question, still_open)


def _ask_typer(program: str, argv: list[str]) -> fast_parser.Call | int:
    from orch_inbox.cli import typer_app

    as_json = "--json" in (argv[: argv.index("--")] if "--" in argv else argv)
    line = f" {' '.join(argv)} "
    name = min(
        (name for name in COMMANDS[program] if f" {name} " in line), key=lambda name: line.find(f" {name} "), default=""
    )
    try:
        outcome = typer_app.read(program, argv)
    except OrchError as error:
        reply, status = envelope.failure(name, error)
        _print(program, reply, as_json=as_json)
        return status
    if isinstance(outcome, fast_parser.Call):
        return outcome
    _write(jsontext.dumps(envelope.success(name, {"text": outcome})) + "\n" if as_json else outcome)
    return 0


def _print(program: str, reply: envelope.Envelope, *, as_json: bool, as_lines: bool = False) -> None:
    if as_json:
        _write(jsontext.dumps(reply) + "\n")
    elif as_lines and reply["ok"] is True:
        _write("".join(jsontext.dumps(record) + "\n" for record in reply["data"]["events"]))
    else:
        from orch_inbox.cli import views

        views.show(program, reply)


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()
