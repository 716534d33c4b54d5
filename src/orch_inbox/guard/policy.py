"""The policy file. Anything in it that is not understood makes it broken, since a typo must not open the guard."""

import os

import apsw

from orch_inbox import jsontext, text
from orch_inbox.clock import DAY
from orch_inbox.errors import OrchError, did_you_mean, invalid
from orch_inbox.store import location
from orch_inbox.typing_lite import Any, Data

STARTER = os.path.join(os.path.dirname(__file__), "starter-policy.json")
MAX_TIMEOUT = DAY


class Rule:
    def __init__(self, name: str, entry: Any, where: str) -> None:
        fields = _table(
            entry,
            where,
            enabled=True,
            commandRegex="",
            argsRegex="",
            riskClass="unclassified",
            reason=f"It matches the rule {name}.",
        )
        if fields["enabled"] and not fields["commandRegex"]:
            raise invalid(f"{where} needs a commandRegex")
        self.name = name
        self.enabled = fields["enabled"]
        self.risk_class = fields["riskClass"]
        self.reason = fields["reason"]
        self._where = where
        self._patterns = fields["commandRegex"], fields["argsRegex"]

    def compile(self) -> None:
        import re

        try:
            self.command, self.arguments = (re.compile(pattern).search for pattern in self._patterns)
        except (re.error, RecursionError, OverflowError) as error:
            raise invalid(f"{self._where} has a pattern that is not a regular expression: {error}") from None
        self.reads_arguments = bool(self._patterns[1])


class Policy:
    def __init__(self, path: str, document: Any) -> None:
        top = _table(document, "the file", sanctions={}, status={}, **{"$schema": ""})
        if "sanctions" not in document:
            raise invalid("it has no `sanctions`")
        sanctions = _table(
            top["sanctions"],
            "sanctions",
            enabled=True,
            policy=("allow-by-default", "approve-by-default"),
            approval={},
            tools={},
        )
        approval = _table(sanctions["approval"], "approval", timeoutMs=120_000, discloseCommand=("safe-only", "never"))
        bash = _table(
            _table(sanctions["tools"], "tools", bash={})["bash"], "tools.bash", enabled=True, deny={}, allow={}
        )
        if not 0 < approval["timeoutMs"] <= MAX_TIMEOUT:
            raise invalid(f"approval.timeoutMs must be from 1 to {MAX_TIMEOUT}")
        self.path = path
        self.enabled: bool = sanctions["enabled"] and bash["enabled"]
        self.allows_by_default: bool = sanctions["policy"] == "allow-by-default"
        self.timeout: int = approval["timeoutMs"]
        self.discloses: bool = approval["discloseCommand"] == "safe-only"
        self.deny, self.allow = (
            [rule for name, entry in bash[kind].items() if (rule := Rule(name, entry, f"{kind}.{name}")).enabled]
            for kind in ("deny", "allow")
        )

    def compile(self) -> None:
        """Apart from loading, because it takes as long as the shell parser does, and can be done meanwhile."""
        try:
            for rule in (*self.deny, *self.allow):
                rule.compile()
        except OrchError as error:
            raise _broken(self.path, error) from None


def default_path() -> str:
    return os.path.join(location.project_root(os.getcwd()), location.FOLDER, "guard.json")


def load(path: str | None) -> Policy | None:
    if policy := read(path):
        policy.compile()
    return policy


def read(path: str | None) -> Policy | None:
    """None when the guard is off. A policy that was named must exist."""
    if path is None:
        return read(default_path()) if os.path.lexists(default_path()) else None
    try:
        policy = Policy(path, _parse(text.read_file(path)))
    except OrchError as error:
        raise _broken(path, error) from None
    return policy if policy.enabled else None


def _broken(path: str, error: OrchError) -> OrchError:
    return invalid(f"the guard's policy {path} cannot be used: {error.message}", "A person must put that file right.")


def _parse(content: str) -> Any:
    try:
        return jsontext.loads(content)
    except apsw.Error:
        import json  # too slow for every command, but it names the line

        try:
            return json.loads(content)
        except (ValueError, RecursionError) as error:
            raise invalid(f"it is not JSON: {error}") from None


def _table(given: Any, where: str, /, **defaults: Any) -> Data:
    """Each value must have its default's type. A tuple lists the choices, the default first."""
    if not isinstance(given, dict):
        raise invalid(f"{where} must be an object")
    for key, value in given.items():
        if key not in defaults:
            raise invalid(f"{where} has no key {key!r}.{did_you_mean(key, tuple(defaults))}")
        default = defaults[key]
        if value not in default if isinstance(default, tuple) else type(value) is not type(default):
            wanted = " or ".join(default) if isinstance(default, tuple) else f"like {jsontext.dumps(default)}"
            raise invalid(f"{key} in {where} must be {wanted}")
    return {key: default[0] if isinstance(default, tuple) else default for key, default in defaults.items()} | given
