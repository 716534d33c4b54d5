"""Every way a command can say no, and the exit code that goes with it."""

from orch_inbox.typing_lite import Any, Data, Literal, TypedDict, get_args

Refused = Literal[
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
    "not_delivered",
    "unread_messages",
    "merge_conflict",
    "unreachable_commits",
    "denied",
]
BadInput = Literal["invalid_input", "too_large", "confirm_required"]
NothingCame = Literal["timeout", "no_work", "run_ended", "needs_leader"]
Machine = Literal["no_database", "not_our_database", "newer_database", "storage", "cannot_start", "internal"]
Signal = Literal["interrupted"]
Code = Refused | BadInput | NothingCame | Machine | Signal

CODES: dict[int, tuple[Code, ...]] = {
    1: get_args(Refused),
    2: get_args(BadInput),
    3: get_args(NothingCame),
    4: get_args(Machine),
    130: get_args(Signal),
}


class ErrorView(TypedDict):
    code: Code
    message: str
    hint: str | None
    details: Data


class OrchError(Exception):
    """A refusal. `hint` is the next thing to try, as a command line where there is one."""

    def __init__(self, code: Code, message: str, hint: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code: Code = code
        self.message = message
        self.hint = hint
        self.details = details
        self.commits = False
        self.shows = False  # it carries mail, which counts as shown as it would in a reply
        self.exit_code = next(status for status, codes in CODES.items() if code in codes)

    def has_code(self, *codes: Code) -> bool:
        return self.code in codes

    def view(self) -> ErrorView:
        return {"code": self.code, "message": self.message, "hint": self.hint, "details": self.details}

    def recorded(self) -> "OrchError":
        """Mark it as written down by its transaction, which must therefore still commit."""
        self.commits = True
        return self


class SentBack(OrchError):
    """A step of finishing refused a report. The thread is still its holder's."""


class RemoteAway(OrchError):
    """A git remote did not answer, and may yet."""


class DatabaseError(OrchError):
    """The database cannot be used. That is never the fault of a task, so it must fail none."""


class ConnectionLost(DatabaseError):
    """The database server went away, and may be back."""


def invalid(message: str, hint: str | None = None, **details: Any) -> OrchError:
    return OrchError("invalid_input", message, hint, **details)


def require_confirmation(confirmed: bool, act: str) -> None:
    if not confirmed:
        raise OrchError("confirm_required", f"{act} needs --confirm", "That is for a person to decide.")


def require_extra(extra: str, *modules: str) -> None:
    """Refuse unless these can be imported. The assets carry everything; a pip install has only its extras."""
    from importlib.util import find_spec

    if missing := [module for module in modules if not find_spec(module)]:
        raise OrchError(
            "cannot_start", f"this needs {', '.join(missing)}", f"Install orch-inbox with its `{extra}` extra."
        )


def did_you_mean(word: str, choices: "list[str] | tuple[str, ...]") -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), choices, n=1) or get_close_matches(word, choices, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
