"""Every way a command can say no, and the exit code that goes with it."""

from orch_inbox.typing_lite import Any, Data

CODES = {
    1: (
        "not_found",
        "already_exists",
        "wrong_state",
        "already_claimed",
        "not_assigned",
        "not_holder",
        "thread_finished",
        "not_open",
        "cycle",
        "check_failed",
        "merge_conflict",
        "unreachable_commits",
        "denied",
    ),
    2: ("invalid_input", "too_large", "confirm_required"),
    3: ("timeout", "no_work", "run_ended", "needs_leader"),
    4: ("no_database", "not_our_database", "newer_database", "storage", "cannot_start", "internal"),
    130: ("interrupted",),
}


class OrchError(Exception):
    """A refusal. `hint` is the next thing to try, as a command line where there is one."""

    def __init__(self, code: str, message: str, hint: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details
        self.commits = False
        self.exit_code = next(status for status, codes in CODES.items() if code in codes)

    def view(self) -> Data:
        return {"code": self.code, "message": self.message, "hint": self.hint, "details": self.details}

    def recorded(self) -> "OrchError":
        """The transaction wrote down what it refuses, so it must still commit."""
        self.commits = True
        return self


class ConnectionLost(OrchError):
    """The database server went away, and may be back."""


def invalid(message: str, hint: str | None = None, **details: Any) -> OrchError:
    return OrchError("invalid_input", message, hint, **details)


def require_confirmation(confirmed: bool, act: str) -> None:
    if not confirmed:
        raise OrchError("confirm_required", f"{act} needs --confirm", "That is for a person to decide.")


def require_extra(extra: str, *modules: str) -> None:
    """The assets carry everything; a pip install has only the extras that it asked for."""
    from importlib.util import find_spec

    if missing := [module for module in modules if not find_spec(module)]:
        raise OrchError(
            "cannot_start", f"this needs {', '.join(missing)}", f"Install orch-inbox with its `{extra}` extra."
        )


def did_you_mean(word: str, choices: "list[str] | tuple[str, ...]") -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), choices, n=1) or get_close_matches(word, choices, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
