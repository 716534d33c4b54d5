"""Which of a line's units need a person's approval, and why."""

from orch_inbox.guard import tampering
from orch_inbox.guard.parser import Unreadable
from orch_inbox.guard.policy import Policy, Rule
from orch_inbox.guard.units import Line, Unit
from orch_inbox.text import clip
from orch_inbox.typing_lite import Iterator, Literal, NotRequired, TypedDict

MAX_MATCHES = 20
MAX_ARGUMENTS = 20_000  # characters: a pattern may take quadratic time over them
_UNIT_SHOWN = 500


class Match(TypedDict):
    rule: str
    risk_class: str
    reason: str
    unit: str


class Verdict(TypedDict):
    decision: Literal["allow", "ask", "approved"]
    matches: list[Match]
    enabled: NotRequired[bool]
    question_id: NotRequired[str]
    answered_by: NotRequired[str | None]


def matches(policy: Policy, command: str) -> list[Match]:
    """No match means that it may run. What is returned is already redacted."""
    found: list[Match] = []
    for rule, risk_class, reason, unit in _objections(policy, command):
        found.append({"rule": rule, "risk_class": risk_class, "reason": reason, "unit": _shown(policy, command, unit)})
        if len(found) == MAX_MATCHES:
            break
    return found


def _objections(policy: Policy, command: str) -> Iterator[tuple[str, str, str, Unit | str]]:
    try:
        line = Line(command, meanwhile=policy.compile)
    except Unreadable as why:
        yield "unreadable", "unknown", str(why), "(the whole line)"
        return
    rewriting = ("self-approval", "guard", "Changes the guard's policy, hook or database.")
    for unit in line.unseen:
        yield "unseen-script", "unknown", "Runs shell text that cannot be seen.", unit
    for path in line.written:
        if tampering.is_protected(path, policy.path):
            yield *rewriting, f"> {path.rpartition('/')[2]}"
    for unit in line.units:
        denied = [rule for rule in policy.deny if _fits(rule, unit, if_unknown=True)]
        for rule in denied:
            yield rule.name, rule.risk_class, rule.reason, unit
        if tampering.decides_for_a_person(unit):
            yield "self-approval", "guard", "Makes a decision that is a person's to make.", unit
        elif tampering.rewrites_the_guard(unit, policy.path):
            yield *rewriting, unit
        elif not (
            denied
            or policy.allows_by_default
            or unit.only_starts_another
            or any(_fits(rule, unit, if_unknown=False) for rule in policy.allow)
        ):
            yield "approve-by-default", "unclassified", "No rule allows it.", unit


def _fits(rule: Rule, unit: Unit, *, if_unknown: bool) -> bool:
    if not (if_unknown if unit.program is None else rule.command(unit.program)):
        return False
    if not rule.reads_arguments:
        return True
    arguments = " ".join(unit.arguments)
    return if_unknown if len(arguments) > MAX_ARGUMENTS else bool(rule.arguments(arguments))


def _shown(policy: Policy, command: str, unit: Unit | str) -> str:
    from orch_inbox.guard import secrets

    if isinstance(unit, str):
        return unit
    if not policy.discloses:
        return f"{secrets.redact(clip(unit.program or '(unknown)', 60))} {secrets.MASK}"
    if secrets.holds_one(command) or secrets.holds_one(unit.text):
        return clip(secrets.outline(unit.program or "(unknown)", unit.arguments, command), _UNIT_SHOWN)
    return clip(unit.text, _UNIT_SHOWN)
