"""The JSON that rows hold."""

from orch_inbox.core import kinds
from orch_inbox.typing_lite import NotRequired, TypedDict


class Report(TypedDict):
    """How an attempt ended, in its holder's words."""

    outcome: kinds.Outcome
    summary: str
    body: str | None
    reason: NotRequired[kinds.Reason]
    artifacts: NotRequired[list[str]]
    concerns: NotRequired[list[str]]


class Submission(TypedDict):
    """A report on its way through the steps of finishing."""

    report: Report
    source: kinds.Source
    no_changes: bool
    include: list[str]


class Saved(TypedDict, total=False):
    """What came of committing an attempt's folder."""

    commit: str
    changed: bool
    left_out: list[str]
    by_products: list[str]
    ignored: list[str]
    set_aside: list[str]  # where else it left work, in words
    not_committed: str


class Choice(TypedDict):
    id: str
    label: str
    description: str | None
    flags: list[str]


class Offer(TypedDict):
    """What whoever answers a question is shown."""

    prompt: str
    body: str | None
    options: list[Choice]
    recommended: str | None
    escape: str | None
    multi: bool


class Request(TypedDict):
    to: kinds.Audience
    deadline: int | None


class Form(Offer):
    """All that an `ask` says, so that a repeat of it can be told from a new question."""

    request: Request


Answer = str | list[str]
"""Free text or an option's id; with `multi`, a list of ids."""
