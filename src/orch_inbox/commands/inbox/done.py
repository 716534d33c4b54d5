"""`inbox done`"""

from orch_inbox import options
from orch_inbox.attempts import finish
from orch_inbox.core.kinds import Verdict
from orch_inbox.core.rules import results
from orch_inbox.options import Option, switch
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import WAIT, Agent, Detail, Summary, ThreadId
from orch_inbox.typing_lite import Annotated, Sequence, get_args

Artifacts = Annotated[
    Sequence[str], Option("PATH", "A file that you made, relative to your folder.", options.word, many=True)
]
Concerns = Annotated[
    Sequence[str], Option("TEXT", "A doubt that the leader should know of.", options.filled, many=True)
]
NoChanges = Annotated[bool, switch("In code mode: the task needed no change, and that is intended.")]
Include = Annotated[
    Sequence[str],
    Option(
        "PATH",
        "Commit this although it is ignored, or seems to hold a credential or conflict markers.",
        options.word,
        many=True,
    ),
]
Judgement = Annotated[Verdict, Option("VERDICT", "For a review: approve, or changes.", choices=get_args(Verdict))]
Patience = Annotated[
    int, Option("DURATION", "In a landing run, how long to wait for the work to land. Default: 90s.", options.timeout)
]


def done(
    ctx: Context,
    *,
    agent: Agent,
    thread: ThreadId,
    summary: Summary,
    body: Detail | None = None,
    artifact: Artifacts = (),
    concern: Concerns = (),
    no_changes: NoChanges = False,
    include: Include = (),
    verdict: Judgement | None = None,
    timeout: Patience = WAIT,
) -> finish.Finished:
    """Report that the task is done. If a check fails or the work cannot be delivered, the thread stays yours.

    $ inbox done --agent writer --thread THREAD --summary "Drafted the post" --artifact post.md
    """
    report = results.report("done", summary, body, artifacts=artifact, concerns=concern, verdict=verdict)
    submitted = finish.submission(report, no_changes=no_changes, include=include, waits=timeout > 0)
    reply = finish.finish(ctx, agent, thread, submitted)
    if not (reply.get("handed_in") or reply.get("verdict") == "approve"):
        return reply
    from orch_inbox.landing import waiting

    return waiting.after_done(ctx, reply, timeout)
