"""Landing one batch: stack what waits, check it once, and on failure bisect. Of two that clash, the first lands."""

from itertools import takewhile

from orch_inbox.core.records import Landing, Run
from orch_inbox.core.rules import landing as rules
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.tables import landings, runs, trials
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError, RemoteAway
from orch_inbox.git import remote, tips
from orch_inbox.landing import blame, branch
from orch_inbox.landing.checker import Checker, Failure
from orch_inbox.landing.stack import Offer, Stack
from orch_inbox.landing.turn import Turn

LARGEST = 100

Refusals = list[tuple[Offer, OrchError]]


class Outdated(Exception):
    """Something in the batch was withdrawn or replaced, or the run's checks were changed."""


def next_in_line(tx: Transaction, run: Run) -> list[Landing]:
    """A revert goes alone and after the base, since what it undoes depends on all that has landed before it."""
    waiting = landings.with_status(tx, run.run_id, "waiting", "checking", limit=LARGEST)
    before_a_revert = list(takewhile(lambda landing: landing.kind != "revert", waiting))
    return before_a_revert or [landing for landing in waiting if landing.kind == "base"] or waiting[:1]


class Batch:
    def __init__(self, turn: Turn) -> None:
        self._turn, self._ctx, self._git = turn, turn.ctx, turn.git.identified()
        with self._ctx.write() as tx:
            self._run = run = turn.run(tx)
            self._spec = runs.spec(tx, run.run_id)
            landings.move(tx, waiting := next_in_line(tx, run), "checking")
            self._offers = [Offer(tx, run, landing) for landing in waiting]
        self._tip = run.tip or ""
        self._checker = Checker(turn, run, self._spec, self._require_current)

    def land(self) -> None:
        if not self._offers or self._has_sent_back_what_is_missing():
            return
        stack = self._stack(self._offers)
        count, failure = self._longest_that_passes(stack)
        if failure and stack.commits[count] == self._tip and (by_itself := self._failure_of_the_tip(failure)):
            self._land_what_mends_the_tip(by_itself)
            return
        refusals = [(offer, why) for below, offer, why in stack.conflicts if below <= count]
        if failure:
            with_what = "together with what has landed" if self._run.landed or count else "in a clean checkout"
            refusals.append((stack.offers[count], failure.refusal(with_what)))
        self._conclude(stack, count, refusals)

    def _stack(self, offers: list[Offer]) -> Stack:
        return Stack(self._git, self._tip, self._spec.get("checks", ()), offers)

    def _has_sent_back_what_is_missing(self) -> bool:
        name, refusals = self._spec.get("remote"), Refusals()
        remote.obtain(self._git, name, self._run.run_id, [self._tip])
        lacking = remote.lacking(self._git, [offer.commit for offer in self._offers if offer.commit])
        for offer in (offer for offer in self._offers if offer.commit in lacking):
            try:
                remote.obtain(self._git, name, self._run.run_id, [offer.commit])
            except RemoteAway:
                raise
            except OrchError as why:
                refusals.append((offer, why))
        if refusals:
            self._conclude(self._stack([]), 0, refusals)
        return bool(refusals)

    def _longest_that_passes(self, stack: Stack) -> tuple[int, Failure | None]:
        """How many can land, and how the next one fails."""

        def fail(count: int) -> Failure | None:
            return self._checker.first_failure(stack.commits[count], stack.checks(count))

        if not fail(count := len(stack.offers)):
            return count, None
        count = blame.fewest_that_fail(count, 1, fail)
        failure = self._checker.verdict(stack.commits[count], stack.checks(count))
        return count - bool(failure), failure

    def _failure_of_the_tip(self, failure: Failure) -> Failure | None:
        """A task's own check is expected to fail without its work."""
        if failure.check.task_id:
            return None
        self._checker.forget_passes(self._tip, [failure.check])
        return self._checker.verdict(self._tip, [failure.check])

    def _land_what_mends_the_tip(self, failure: Failure) -> None:
        held: list[Offer] = []
        for offer in self._offers:
            alone = self._stack([offer])
            if alone.conflicts:
                self._conclude(alone, 0, [(offer, alone.conflicts[0][2])])
                return
            if not self._checker.verdict(alone.commits[1], alone.checks(1)):
                self._conclude(alone, 1, [])
                return
            held.append(offer)
        with self._ctx.write() as tx:
            run = self._require_current(tx)
            trials.forget_failures(tx, run.run_id)
            rules.hold(tx, run, [_latest(tx, offer) for offer in held], failure.refusal("").view())

    def _conclude(self, stack: Stack, count: int, refusals: Refusals) -> None:
        """Write the intent, move the ref, and record that. Whoever comes after a kill goes on from the intent."""
        new, name = stack.commits[count], self._spec.get("remote")
        if name and new != self._tip:
            tips.stage_on(self._git, name, self._run.run_id, new)
        with self._ctx.write() as tx:
            run = self._require_current(tx)
            decided = [_latest(tx, offer) for offer in stack.offers[:count]]
            for landing, below, commit in zip(decided, stack.commits, stack.commits[1:], strict=False):
                landing.landed_as = None if commit == below else commit
            landings.move(tx, decided, "decided")
            run.intended, run.stuck = new, None
            tx.save(run)
        carry_out(self._turn, run, self._spec, refusals)

    def _require_current(self, tx: Transaction) -> Run:
        run = self._turn.run(tx)
        checking = {(each.landing_id, each.offered) for each in landings.with_status(tx, run.run_id, "checking")}
        is_whole = all((offer.landing.landing_id, offer.landing.offered) in checking for offer in self._offers)
        if not is_whole or run.tip != self._tip or runs.spec(tx, run.run_id) != self._spec:
            raise Outdated
        return run


def carry_out(turn: Turn, run: Run, spec: RunSpec, refusals: Refusals) -> None:
    """Move the refs to the intended tip, and record that. The refusals go with it, so the run does not end between."""
    lag = branch.move(turn.git, run, spec.get("remote")) if run.intended != run.tip else run.lag
    with turn.ctx.write() as tx:
        run = turn.run(tx)
        run.lag = lag
        rules.record(tx, run)
        trials.forget_failures(tx, run.run_id)
        for offer, why in refusals:
            if (landing := _latest(tx, offer)).status == "checking":
                rules.send_back(tx, tx.get(Run, run.run_id), landing, why.view())
        landings.move(tx, landings.with_status(tx, run.run_id, "checking"), "waiting")


def _latest(tx: Transaction, offer: Offer) -> Landing:
    return tx.get(Landing, offer.landing.landing_id)
