"""Figures in words, for a terminal and for Markdown alike."""

from orch_inbox.clock import span
from orch_inbox.core.reports.accounts import Failure, Totals
from orch_inbox.core.states import BY_PROGRESS, TaskStatus
from orch_inbox.core.usage import UsageView
from orch_inbox.core.views import RunView


def status(run: RunView) -> str:
    """A run that is done without some of its tasks says so."""
    if "paused" in run and run["status"] == "active":
        return "paused"
    return run["status"] + (f", with {counts(run['without'])}" if "without" in run else "")


def counts(of: dict[TaskStatus, int]) -> str:
    return ", ".join(f"{of[status]:,} {status}" for status in BY_PROGRESS if of.get(status)) or "No tasks"


def cost(usage: UsageView) -> str:
    dollars = usage["cost_usd"]
    return "unknown" if dollars is None else f"${dollars:,.2f}" if dollars >= 0.1 or not dollars else f"${dollars:.2g}"


def tokens(usage: UsageView) -> str:
    figures = ((usage["input_tokens"], "in"), (usage["output_tokens"], "out"))
    return ", ".join(f"{count:,} {way}" for count, way in figures if count is not None) or "unknown"


def totals(usage: Totals) -> str:
    at_least = "at least " * usage.get("cost_is_partial", False)
    return f"Cost: {at_least}{cost(usage)}. Tokens: {tokens(usage)}. Time: {span(usage['seconds'] * 1000)}."


def who_failed(failure: Failure) -> str:
    more = failure["count"] - len(failure["tasks"])
    reason = f" ({failure['reason']})" if failure["reason"] not in (None, "reported") else ""
    return ", ".join(failure["tasks"]) + f" and {more:,} more" * bool(more) + reason
