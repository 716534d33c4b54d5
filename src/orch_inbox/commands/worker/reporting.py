"""Ending an attempt: done, once its checks pass and its work is committed, or failed."""

import os

from orch_inbox import jsontext, options
from orch_inbox.commands import recovery
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import WAIT, Agent, ThreadId
from orch_inbox.core.entities import tasks, threads
from orch_inbox.core.lifecycle import holding
from orch_inbox.core.records import Task, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.errors import ConnectionLost, OrchError
from orch_inbox.options import Option, long_text
from orch_inbox.typing_lite import Annotated, Data, Sequence

Summary = Annotated[str, Option("TEXT", "What came of it, in a sentence or two.", options.filled, file_twin=True)]
Detail = Annotated[str, long_text("The full result. Tasks that depend on this one read it.")]
Artifacts = Annotated[
    Sequence[str], Option("PATH", "A file that you made, relative to your folder.", options.word, many=True)
]
Concerns = Annotated[
    Sequence[str], Option("TEXT", "A doubt that the leader should know of.", options.filled, many=True)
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
) -> Data:
    """Report that the task is done. Its checks run first; if one fails, the thread stays yours.

    $ inbox done --agent writer --thread THREAD --summary "Drafted the post" --artifact post.md
    """
    return finish(
        ctx, agent, thread, holding.result("done", summary, body, artifacts=list(artifact), concerns=list(concern))
    )


def fail(ctx: Context, *, agent: Agent, thread: ThreadId, summary: Summary, body: Detail | None = None) -> Data:
    """Report that you cannot do the task, and why.

    $ inbox fail --agent writer --thread THREAD --summary "The source file is missing"
    """
    reply = finish(ctx, agent, thread, holding.result("failed", summary, body))
    under_a_loop = "log" in reply["thread"]  # which runs recovery commands itself, outside any sandbox
    if (
        reply["task"]["status"] == "dispatched"
        and not under_a_loop
        and recovery.run_due(ctx, reply["thread"]["run_id"])
    ):
        with ctx.read() as tx:
            return reply | _reply(tx, threads.require(tx, thread))
    return reply


def finish(ctx: Context, agent: str, thread_id: str, result: Data, *, by_loop: bool = False) -> Data:
    return ctx.persist(lambda: _finish(ctx, agent, thread_id, result, by_loop=by_loop))


def _finish(ctx: Context, agent: str, thread_id: str, result: Data, *, by_loop: bool) -> Data:
    with ctx.write(agent) as tx:
        thread = threads.require(tx, thread_id)
        if not holding.is_news(tx, thread, agent, result):
            return _reply(tx, thread)
        succeeded = result["outcome"] == "done"
        spec = tasks.spec(tx, thread.task) if succeeded else {}
        # Under a loop, the command may be in a sandbox that keeps it from .git, so the loop commits.
        in_sandbox = not by_loop and (thread.tended_until or 0) > tx.now
        if not ("checks" in spec or "outputs" in spec or (thread.branch and (succeeded or not in_sandbox))):
            holding.report(tx, thread, result)
            return _reply(tx, thread)
        holding.touch(tx, thread)
    from orch_inbox.commands.worker import verifying

    if succeeded:
        thread = verifying.verify(ctx, thread, spec, result)
    if thread.branch and in_sandbox:
        return _hand_in(ctx, thread, result)
    return _commit_and_report(ctx, thread, result)


def finish_or_fail(ctx: Context, thread: Thread, result: Data, *, verified: bool = False) -> None:
    """For a command that has ended: nobody is left to put right what a check refuses, so the attempt fails."""
    try:
        if verified:
            _commit_and_report(ctx, thread, result)
        else:
            finish(ctx, thread.claimed_by or "", thread.thread_id, result, by_loop=True)
    except OrchError as error:
        if (
            result["outcome"] != "done"
            or isinstance(error, ConnectionLost)
            or error.code not in ("check_failed", "storage")
        ):
            raise
        reason = "check_failed" if error.code == "check_failed" else "commit_failed"
        summary = f"It reported done, but {error.message}\n{error.details.get('output', '')}".strip()
        finish_or_fail(ctx, thread, holding.result("failed", summary, result["summary"], reason=reason))


def _commit_and_report(ctx: Context, thread: Thread, result: Data) -> Data:
    from orch_inbox.commands import folders
    from orch_inbox.commands.lease import Keeper

    agent = thread.claimed_by or ""
    if result["outcome"] == "done" and thread.branch and not os.path.isdir(thread.folder or ""):
        raise OrchError("storage", f"its worktree {thread.folder} is gone")
    with Keeper(ctx, thread):
        saved = (folders.save if result["outcome"] == "done" else folders.save_if_possible)(
            ctx, thread, result["summary"]
        )
    concerns = [f"Left out of the commit: {', '.join(saved['left_out'])}"] if "left_out" in saved else []
    if thread.conflicts and "commit" in saved:  # a binary file has no markers to hold `done` back
        kept = folders.worktree_of(ctx, thread).unchanged(jsontext.loads(thread.conflicts), thread.start_commit or "")
        concerns += [f"Only one side of the conflict was kept in: {', '.join(kept)}"] * bool(kept)
    with ctx.write(agent) as tx:
        thread = threads.require(tx, thread.thread_id)
        if holding.is_news(tx, thread, agent, result):
            holding.report(tx, thread, result, concerns)
        return _reply(tx, thread) | saved


def _hand_in(ctx: Context, thread: Thread, result: Data) -> Data:
    agent = thread.claimed_by or ""
    with ctx.write(agent) as tx:
        thread = threads.require(tx, thread.thread_id)
        if holding.is_news(tx, thread, agent, result):
            tx.update(thread, handed_in=jsontext.dumps(result))

    def look() -> Data | None:
        with ctx.read() as tx:
            if threads.require(tx, thread.thread_id).live:
                return None
        return finish(ctx, agent, thread.thread_id, result)

    if reply := ctx.wait(look, WAIT):
        return reply
    raise OrchError("timeout", "the result is handed in, but the loop has not committed it yet", "Run this again.")


def _reply(tx: Txn, thread: Thread) -> Data:
    return {"thread": thread.view(), "task": tx.get(Task, thread.task).view()}
