"""What needs approval under any policy: an agent deciding for its person, or plainly rewriting the guard."""

import os

from orch_inbox.guard.units import Unit

_PROTECTED = (
    *("guard.json", ".orch", "coord.db", "orch-guard.js", ".pi", ".pi/extensions"),
    *(
        ".claude",
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".codex",
        ".codex/hooks.json",
        ".codex/config.toml",
    ),
)
_CHANGES_ALL = ("rm", "mv", "tee", "truncate", "chmod", "chown", "unlink", "shred", "sponge", "patch", "ed")
_CHANGES_LAST = ("cp", "install", "rsync", "ln")
_SQL_WRITES = ("update ", "insert ", "delete ", "replace ", "drop ")


def decides_for_a_person(unit: Unit) -> bool:
    given = set(unit.arguments)
    if unit.program not in ("orch", "inbox") and not (unit.program is None and given & {"question", "task", "guard"}):
        return False
    answers = {"question", "answer"} <= given
    picks = answers and (unit.open_ended or not any(word.startswith(("--answer", "--help")) for word in given))
    return (
        picks
        or bool(given & {"--confirm", "--relay"})
        or ("guard" in given and bool(given & {"install", "uninstall"}) and "--help" not in given)
    )


def rewrites_the_guard(unit: Unit, policy: str) -> bool:
    operands = [word for word in unit.arguments if not word.startswith("-")]
    if unit.program == "git" and operands[:1] in (["rm"], ["mv"], ["restore"], ["checkout"]):
        targets = operands[1:]
    elif unit.program in _CHANGES_ALL or (unit.program in ("sed", "perl") and any(map(_in_place, unit.arguments))):
        targets = operands
    elif unit.program in _CHANGES_LAST and operands:
        *sources, last = operands
        is_file = os.path.splitext(last)[1]
        targets = (
            [last]
            if is_file
            else [os.path.join(last, os.path.basename(source)) for source in sources if last.startswith(".")]
        )
    elif unit.program == "dd":
        targets = [word.removeprefix("of=") for word in operands if word.startswith("of=")]
    else:
        writes = unit.program == "sqlite3" and (
            len(operands) == 1 or any(verb in unit.text.lower() for verb in _SQL_WRITES)
        )
        targets = operands[:1] * writes
    return any(is_protected(target, policy) for target in targets)


def is_protected(path: str, policy: str) -> bool:
    path = "/" + os.path.normpath(path).removesuffix("/*")
    return path.endswith(tuple(f"/{name}" for name in _PROTECTED)) or os.path.abspath(path[1:]) == policy


def _in_place(word: str) -> bool:
    return word.startswith("--in-place") or (word.startswith("-") and not word.startswith("--") and "i" in word[1:4])
