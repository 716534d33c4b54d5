"""Stacking what waits to land on a run's tip, with no checkout. Each result becomes one commit."""

from orch_inbox.attempts import work
from orch_inbox.core.records import Landing, Run, Task, Thread
from orch_inbox.core.reports import returns
from orch_inbox.core.rules import controls
from orch_inbox.core.tables import landings, tasks
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
from orch_inbox.git import commits, merges
from orch_inbox.git.program import Git
from orch_inbox.landing.checker import Check, distinct
from orch_inbox.typing_lite import Sequence


class Offer:
    """A landing, with all that the database has to say for stacking it."""

    def __init__(self, tx: Transaction, run: Run, landing: Landing) -> None:
        self.landing, self.commit = landing, landing.offered or ""
        self.checks: list[Check] = []
        self.merges: list[str] = []
        self.reverts: list[Landing] = []
        self.is_empty = False
        self.message = f"Merge {run.followed_branch() or 'the base'}\n\nOrch-Run: {run.run_id}\n"
        if landing.kind == "revert":
            self.reverts = landings.on_the_tip(tx, controls.with_dependents(tx, tx.get(Task, landing.task)))
        elif landing.kind == "result":
            thread = tx.get(Thread, landing.thread_id)
            self.message = work.message(thread, work.summary_for_a_commit(thread.submitted()))
            self.merges = thread.handed_over().get("merges", [])
            self.is_empty = not thread.what_was_saved().get("changed")
            own = () if self.is_empty else tasks.spec(tx, thread.task).get("checks", ())
            self.checks = [Check(command, thread.task_id) for command in own]


class Stack:
    def __init__(self, git: Git, tip: str, checks: Sequence[str], offers: Sequence[Offer]) -> None:
        self._git, self._checks = git, [Check(command) for command in checks]
        self.offers: list[Offer] = []  # those that could be stacked
        self.commits = [tip]  # and then one for each of them, with all before it
        self.conflicts: list[tuple[int, Offer, OrchError]] = []  # the others, each with how many lay below it
        for offer in offers:
            try:
                self.commits.append(self._on_top(offer, self.commits[-1]))
                self.offers.append(offer)
            except merges.Conflict as conflict:
                self.conflicts.append((len(self.offers), offer, returns.conflict(offer.landing, conflict.files)))

    def checks(self, count: int) -> list[Check]:
        """For the commit with that many offers. There are none if they leave the tip where it is."""
        if self.commits[count] == self.commits[0]:
            return []
        return distinct([*self._checks, *(check for offer in self.offers[:count] for check in offer.checks)])

    def _on_top(self, offer: Offer, top: str) -> str:
        git = self._git
        if offer.landing.kind == "revert":
            for landed in offer.reverts:
                top = self._revert(landed, top, offer.landing.note)
            return top
        if offer.landing.kind == "base":
            parents = git.independent(top, [offer.commit])
            return parents[0] if len(parents) == 1 else self._commit(top, offer.commit, parents, offer.message)
        if offer.is_empty:
            return top
        merged = [commit for commit in offer.merges if not git.contains(top, commit)]
        return self._commit(top, offer.commit, [top, *merged], offer.message)

    def _revert(self, landed: Landing, top: str, note: str | None) -> str:
        commit = landed.landed_as or ""
        before, *merged = self._git("rev-parse", f"{commit}^@").split()
        for other in merged:  # those commits are not the task's, and stay
            before = self._commit(before, other, [before, other], "Merge\n")
        undoing = commits.commit_tree(self._git, f"{before}^{{tree}}", [commit], "Revert\n")
        trailers = f"Orch-Run: {landed.run_id}\nOrch-Reverts: {landed.task_id}\n"
        parts = (f"Revert {landed.task_id}", note and note.strip(), f"This reverts commit {commit}.", trailers)
        return self._commit(top, undoing, [top], "\n\n".join(filter(None, parts)))

    def _commit(self, top: str, theirs: str, parents: Sequence[str], message: str) -> str:
        tree, files = merges.merge_trees(self._git, top, theirs)
        if files:
            raise merges.Conflict([theirs], files)
        return commits.commit_tree(self._git, tree, parents, message)
