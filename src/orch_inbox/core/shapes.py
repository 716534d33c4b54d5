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
    verdict: NotRequired[kinds.Verdict]


class Submission(TypedDict):
    """A report on its way through the steps of finishing."""

    report: Report
    source: kinds.Source
    no_changes: bool
    include: list[str]
    waits: NotRequired[bool]  # its sender will stay to land it


class Saved(TypedDict, total=False):
    """What came of committing an attempt's folder."""

    commit: str
    changed: bool
    left_out: list[str]
    by_products: list[str]
    ignored: list[str]
    set_aside: list[str]  # where else it left work, in words
    not_committed: str


class Handover(TypedDict, total=False):
    """What a review and the queue need to know of a result, besides its report."""

    concerns: list[str]  # those that the product raised
    files: list[str]  # some of those that it changed
    floors: list[str]  # the commits that it builds on
    merges: list[str]  # those of them that are neither the base nor the tip
    conflicts: list[str]  # the files in which it is known to conflict with the tip
    review: str  # the question whose answer has sent it back for changes
    copies: dict[str, str]  # for each artifact, a copy that outlives the worktree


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
