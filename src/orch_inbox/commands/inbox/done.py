"""`inbox done`"""

from orch_inbox import options
from orch_inbox.attempts import finish
from orch_inbox.core.rules import results
from orch_inbox.options import Option, switch
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.shared_options import Agent, Detail, Summary, ThreadId
from orch_inbox.typing_lite import Annotated, Sequence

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
) -> finish.Finished:
    """Report that the task is done. If a check fails or the work cannot be delivered, the thread stays yours.

    $ inbox done --agent writer --thread THREAD --summary "Drafted the post" --artifact post.md
    """
    report = results.report("done", summary, body, artifacts=artifact, concerns=concern)
    return finish.finish(ctx, agent, thread, finish.submission(report, no_changes=no_changes, include=include))
