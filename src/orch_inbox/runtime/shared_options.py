"""The options that more than one command takes."""

from orch_inbox import options
from orch_inbox.clock import SECOND
from orch_inbox.options import Option, long_text, switch
from orch_inbox.typing_lite import Annotated, Sequence

WAIT = 90 * SECOND
"""Below the two minutes after which agent clients give up on a shell command."""

RunId = Annotated[str, Option("RUN", "The run.", options.name, env="ORCH_RUN")]
TaskId = Annotated[str, Option("TASK", "The task.", options.name)]
ThreadId = Annotated[str, Option("THREAD", "The thread's id, or the start of it.", options.name, env="ORCH_THREAD")]
Agent = Annotated[str, Option("NAME", "Your name as a worker.", options.name, env="ORCH_AGENT")]
Roles = Annotated[
    Sequence[str], Option("ROLE", "Also take tasks meant for this role; '*' is any.", options.role, many=True)
]
Note = Annotated[str, long_text("What to tell the worker, and to keep on record.")]
Said = Annotated[str, Option("TEXT", "The message.", options.filled, file_twin=True)]
Relay = Annotated[bool, switch("For adapters: write the question to stderr, and read its answer from stdin.")]
Confirm = Annotated[bool, switch("Say that a person has decided this.")]
Timeout = Annotated[
    int, Option("DURATION", "How long to wait: 0 looks once, `forever` never gives up. Default: 90s.", options.timeout)
]
Limit = Annotated[int, Option("N", "Rows to list; 0 is all. Default: 50.", options.whole_number(0))]
Cursor = Annotated[int, Option("NEXT", "Go on from the last reply's page.next.", options.whole_number(0, 2**62))]
AfterEvent = Annotated[int, Option("N", "Only events after this event_id.", options.whole_number(0, 2**62))]
RunToClaimIn = Annotated[str, Option("RUN", "Only take work from this run.", options.name)]
"""It does not fall back on the environment, which describes the thread that a worker already has."""

Checkout = Annotated[str, Option("DIR", "Your own checkout, in place of the run's workspace.", options.folder)]
WaitForWork = Annotated[bool, switch("Wait until there is a thread to claim.")]
Summary = Annotated[str, Option("TEXT", "What came of it, in a sentence or two.", options.filled, file_twin=True)]
Detail = Annotated[str, long_text("The full result. Tasks that depend on this one read it.")]
NewRun = Annotated[str, Option("RUN", "Its name. Default: a generated one.", options.name, env="ORCH_RUN")]
PlanFile = Annotated[str, Option("FILE", "A plan, in TOML or JSON; `-` is stdin.", options.word)]
Variables = Annotated[
    Sequence[tuple[str, str]], Option("K=V", "Set a variable of the plan.", options.assignment, many=True)
]
