"""`inbox work`"""

from orch_inbox import options
from orch_inbox.clients import RunnableClient
from orch_inbox.clock import FOREVER
from orch_inbox.errors import OrchError
from orch_inbox.loop import person
from orch_inbox.loop.options import Models, Tuning, Words
from orch_inbox.loop.runner import Runner
from orch_inbox.loop.slots import Loop
from orch_inbox.loop.tally import Worked
from orch_inbox.options import Option, switch
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Agent, Checkout, Roles, RunToClaimIn
from orch_inbox.typing_lite import Annotated, Unpack

Jobs = Annotated[int, Option("N", "How many threads to work on at once. Default: 1.", options.whole_number(1, 64))]
Once = Annotated[bool, switch("Stop after one thread.")]
Drain = Annotated[bool, switch("Stop once the runs have ended. An open question keeps its run going.")]


def work(
    ctx: Context,
    *,
    agent: Agent,
    command: Words = (),
    client: RunnableClient | None = None,
    role: Roles = (),
    run: RunToClaimIn | None = None,
    jobs: Jobs = 1,
    workspace: Checkout | None = None,
    once: Once = False,
    drain: Drain = False,
    model: Models = (),
    **tuning: Unpack[Tuning],
) -> Worked:
    """Claim thread after thread, and run an agent client or a command for each, with the brief on stdin.

    Ctrl-C stops the commands and hands their tasks back, without using up an attempt.

    $ inbox work --agent bot --role '*' --drain -- sh -c 'echo "$ORCH_TASK" > "$ORCH_TASK.txt"'
    """
    ctx.caller.checkout = workspace
    runner = Runner(client, command, dict(model), ctx.caller.env.get("PATH"))
    _await_database(ctx)
    loop = Loop(ctx, runner, agent, role, run, tuning, "one_thread" if once else "drained" if drain else "stopped")
    if not ctx.terminal.json:
        loop.on_idle = person.question_teller(ctx)
    return loop.run(1 if once else jobs)


def _await_database(ctx: Context) -> None:
    try:
        ctx.connection.await_creation(0)
    except OrchError as error:
        if error.code != "timeout":
            raise
        ctx.terminal.display.tell("waiting", ctx.database, "There is no database yet.")
        ctx.connection.await_creation(FOREVER)
