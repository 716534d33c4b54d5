"""`orch merge`: bringing a run's result branch up to date. The branch moves only to a commit that has passed."""

import os

from orch_inbox.clock import FOREVER
from orch_inbox.core import states
from orch_inbox.core.records import Run
from orch_inbox.core.tables import landings, runs, threads, trials
from orch_inbox.errors import OrchError, invalid
from orch_inbox.git import remote
from orch_inbox.landing import branch, following, queue, turn
from orch_inbox.landing.checker import Check, Checker
from orch_inbox.landing.rebuild import Outcome, Rebuild
from orch_inbox.landing.turn import Turn
from orch_inbox.runtime import paging
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import TypedDict


class LeftOut(TypedDict):
    task_id: str
    path: str
    folder: str


class Merged(Outcome):
    branch: str
    base: str
    is_in_the_base: bool
    unfollowed: str | None
    unfinished: int
    left_out: list[LeftOut]


def merge_results(ctx: Context, run: Run, *, check: bool) -> Merged:
    if run.tip and not check:
        raise invalid(
            "--no-check: in a landing run, nothing lands without its checks", f"orch merge --run {run.run_id}"
        )
    if not (run.has_code and run.base_commit):
        hint = f"orch status --run {run.run_id}"
        raise OrchError("wrong_state", f"run {run.run_id} has no done code task to merge", hint)
    if not (repository := turn.repository_for(ctx, run, None)):
        problem = "is read-only here" if os.path.isdir(run.workspace) else "is not here"
        raise OrchError(
            "storage", f"the repository at {run.workspace} {problem}", "Run this where git can write to it."
        )

    def look() -> Merged | None:
        if ours := turn.take(ctx, run, repository):
            with ours:
                return _merge(ours, lands=bool(run.tip), check=check)
        return None

    while not (merged := ctx.connection.wait(look, FOREVER, every=turn.LOOK_EVERY)):
        pass
    return merged


def _merge(ours: Turn, *, lands: bool, check: bool) -> Merged:
    try:
        return _describe(ours, _land_everything(ours) if lands else Rebuild(ours).onto_the_branch(check=check))
    except OrchError as refusal:
        if refusal.code == "check_failed":
            with ours.ctx.write() as tx:
                trials.forget_failures(tx, ours.run_id)
        raise


def _land_everything(ours: Turn) -> Outcome:
    ctx = ours.ctx
    with ctx.write() as tx:
        run, spec = ours.run(tx), runs.spec(tx, ours.run_id)
        landings.try_again(tx, run)
    if ours.is_at_home(spec.get("remote")):
        following.offer_the_base(ours, run, spec)
    queue.work_through(ours)
    with ctx.read() as tx:
        run, resolving = ours.run(tx), landings.task_for_the_base(tx, ours.run_id)
        returned = landings.with_status(tx, run.run_id, "returned")
        landed = [each for each in landings.with_status(tx, run.run_id, "landed") if each.kind == "result"]
        is_held = bool(landings.with_status(tx, run.run_id, "held", limit=1))
        has_own_checks = trials.any_passed(tx, run.run_id)
    remote.obtain(ours.git, spec.get("remote"), run.run_id, [tip := run.tip or ""])
    checks = [Check(command) for command in spec.get("checks", ())]
    if failure := Checker(ours, run, spec).verdict(tip, checks):  # as after `run edit --check`
        hint = f"orch task add --run {run.run_id} --task TASK --body 'Make `{failure.check.command}` pass' --dispatch"
        raise failure.refusal("on the run's tip by itself", hint, tasks=[])
    if is_held:
        raise OrchError("check_failed", run.stuck or "the tip fails by itself", f"orch status --run {run.run_id}")
    branch.follow(ours.git, run)
    with ctx.write() as tx:
        run = ours.run(tx)
        run.lag = None
        tx.save(run)
    if resolving:
        why = next(each for each in returned if each.task == resolving.id).why_returned()
        message = f"{why['message']}; task {resolving.task_id} is to put that right"
        hint = f"orch wait --run {run.run_id} --task {resolving.task_id}"
        raise OrchError(why["code"], message, hint, **why["details"], tasks=[resolving.task_id])
    in_order = sorted((each for each in landed if each.landed_as), key=lambda each: each.ordinal or 0)
    names = list(dict.fromkeys(each.name for each in in_order))
    return {
        "commit": tip,
        "checked": bool(checks) or has_own_checks,
        "merged": names[: paging.ROWS],
        "count": len(names),
    }


def _describe(ours: Turn, outcome: Outcome) -> Merged:
    with ours.ctx.read() as tx:
        run, done = ours.run(tx), threads.done_in_worktrees(tx, ours.run_id)
    left_out: list[LeftOut] = [
        {"task_id": thread.task_id, "path": path, "folder": thread.folder or ""}
        for thread in done
        for path in thread.what_was_saved().get("left_out", ())
    ]
    return {
        "branch": branch.name(ours.git, run),
        **outcome,
        "base": run.base_commit or "",
        "is_in_the_base": bool(run.follows) and ours.git.contains(run.follows or "", outcome["commit"]),
        "unfollowed": run.unfollowed,
        "unfinished": sum(n for status, n in run.task_counts().items() if status not in states.FINISHED),
        "left_out": left_out[: paging.ROWS],
    }
