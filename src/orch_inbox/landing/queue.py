"""Working through a run's landing queue. There is no daemon: a loop, `orch merge` or a waiting `done` does it."""

from orch_inbox.core.records import Run
from orch_inbox.core.rules import landing as rules
from orch_inbox.core.tables import landings, runs, tasks
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import DatabaseError, OrchError, RemoteAway
from orch_inbox.git import remote
from orch_inbox.git.program import readable
from orch_inbox.landing import batch, following, turn
from orch_inbox.landing.turn import Turn
from orch_inbox.runtime.context import Context
from orch_inbox.text import clip


def land(ctx: Context, run: Run, repository: str, *, batches: int | None = None, deadline: float | None = None) -> bool:
    """Land all that waits now, or only so many batches of it. False if another process is landing."""
    if not (ours := turn.take(ctx, run, repository)):
        return False
    with ours:
        ours.deadline = deadline
        work_through(ours, batches)
    return True


def work_through(ours: Turn, batches: int | None = None) -> None:
    """What is handed in meanwhile may come along, but is not waited for."""
    ctx = ours.ctx
    with ctx.read() as tx:
        wanted = _due(tx, ours)
    try:
        while wanted and batches != 0:
            _take_a_step(ours)
            batches = batches and batches - 1
            with ctx.read() as tx:
                due = _due(tx, ours)
            wanted = {id: is_base for id, is_base in due.items() if is_base or id in wanted}
    except DatabaseError:
        raise
    except (OrchError, OSError) as fault:
        with ctx.write() as tx:
            run = ours.run(tx)
            run.stuck = clip(ctx.redact(readable(f"The last try failed: {fault}")))
            tx.save(run)
        raise


def _due(tx: Transaction, ours: Turn) -> dict[int, bool]:
    """For the id of each, whether it is the base, which has nobody else to wait for it."""
    return {each.landing_id: each.kind == "base" for each in landings.with_status(tx, ours.run_id, *landings.DUE)}


def _take_a_step(ours: Turn) -> None:
    with ours.ctx.read() as tx:
        run, spec = ours.run(tx), runs.spec(tx, ours.run_id)
        kinds = [landing.kind for landing in batch.next_in_line(tx, run)]
        results = kinds.count("result")
        is_the_last = 0 < results == len(tasks.unfinished_code(tx, run.run_id, results + 1))
    if run.intended:
        if _has_the_intended_tip(ours, run, spec.get("remote")):
            batch.carry_out(ours, run, spec, [])
        return
    # The base may hold a copy of what is to be reverted, and would bring it back.
    if (is_the_last or "revert" in kinds) and ours.is_at_home(spec.get("remote")):
        following.offer_the_base(ours, run, spec)
    try:
        batch.Batch(ours).land()
    except batch.Outdated:
        pass  # what is left of it is the next batch


def _has_the_intended_tip(ours: Turn, run: Run, name: str | None) -> bool:
    """If git has collected it as garbage, no ref can have moved to it, and the intent is given up."""
    try:
        remote.obtain(ours.git, name, run.run_id, [run.intended or ""])
    except RemoteAway:
        raise
    except OrchError:
        with ours.ctx.write() as tx:
            rules.give_up_the_intent(tx, ours.run(tx))
        return False
    return True
