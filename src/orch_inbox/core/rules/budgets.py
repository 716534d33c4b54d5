"""What a run has used, and how much it may. At its limit it is paused, and a person is asked for as much again."""

from orch_inbox.core.records import LEADER, Execution, Question, Run
from orch_inbox.core.reports import spending
from orch_inbox.core.specs import RunSpec
from orch_inbox.core.tables import executions, questions, runs
from orch_inbox.core.transaction import Transaction
from orch_inbox.core.usage import Usage, from_dollars


def charge(tx: Transaction, execution: Execution, usage: Usage) -> None:
    """`usage` is all that the execution has used so far."""
    if usage.figures() != Usage().figures() and (run := tx.find(Run, execution.run_id)):
        total = run.usage + executions.add_usage(tx, execution, usage)
        if total.figures() != run.usage.figures():
            run.input_tokens, run.output_tokens, run.cost = total.figures()
            tx.save(run)
            enforce(tx, run)


def enforce(tx: Transaction, run: Run) -> bool:
    """True if the run is at its limit."""
    if run.is_over_budget and run.status == "active" and not run.paused:
        from orch_inbox.core import forms

        runs.pause(tx, run, reason := spending.overrun(run))
        spec = runs.spec(tx, run.run_id)
        amounts = [f"${spec.get('max_cost', 0):g}"] * run.is_over_its_cost
        amounts += [f"{spec.get('max_tokens', 0):,} tokens"] * run.is_over_its_tokens
        form = forms.approval(f"Grant run {run.run_id} another {' and '.join(amounts)}?", reason)
        questions.create(tx, "budget", form, LEADER, run.run_id)
    return run.is_over_budget


def grant(tx: Transaction, run: Run) -> None:
    """As much again, beyond what has been used."""
    spec = runs.spec(tx, run.run_id)
    if run.is_over_its_cost:
        run.cost_limit = (run.cost or 0) + from_dollars(spec.get("max_cost", 0))
    if run.is_over_its_tokens:
        run.token_limit = run.usage.tokens + spec.get("max_tokens", 0)
    tx.save(run)
    _release(tx, run)


def on_answer(tx: Transaction, question: Question) -> None:
    if question.chosen() == "approve":
        grant(tx, tx.get(Run, question.run_id))


def on_edit(tx: Transaction, run: Run, after: RunSpec, named: set[str]) -> None:
    """A limit that is named counts from the run's start, whatever was granted."""
    if "max_cost" in named:
        run.cost_limit = from_dollars(after.get("max_cost", 0)) or None
    if "max_tokens" in named:
        run.token_limit = after.get("max_tokens")
    tx.save(run)
    if not enforce(tx, run):
        _release(tx, run)


def _release(tx: Transaction, run: Run) -> None:
    questions.withdraw_budgets(tx, run.run_id)
    if spending.has_paused(run):
        runs.resume(tx, run)
