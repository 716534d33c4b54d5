"""What a question asks, and which answers fit it."""

from orch_inbox.core.kinds import Audience
from orch_inbox.core.shapes import Answer, Choice, Form, Offer
from orch_inbox.errors import invalid
from orch_inbox.text import clip
from orch_inbox.typing_lite import Sequence

APPROVE, CHANGES, DENY, STOP = "approve", "changes", "deny", "stop"
MAX_OPTIONS = 50


def option(id: str, label: str, description: str | None = None, flags: Sequence[str] = ()) -> Choice:
    return {"id": id, "label": label, "description": description, "flags": list(flags)}


def form(
    prompt: str,
    body: str | None = None,
    options: Sequence[Choice] = (),
    *,
    to: Audience = "human",
    deadline: int | None = None,
    recommend: str | None = None,
    escape: str | None = None,
    multi: bool = False,
) -> Form:
    offered = list(options)
    if not offered and (recommend or escape or multi):
        raise invalid("--recommend, --escape and --multi need options", "Add --option ID=LABEL for each choice.")
    if len(offered) > MAX_OPTIONS:
        raise invalid(f"a question has at most {MAX_OPTIONS} options")
    if offered and not escape:
        escape = STOP
        if not _lookup(offered, STOP):
            offered.append(option(STOP, "Stop", "None of these: do not go on."))
    for choice in offered:
        if any(_lookup(offered, name) is not choice for name in (choice["id"], choice["label"])):
            raise invalid(
                f"option {choice['id']!r} shares its id or label with another, so an answer could mean either"
            )
    return {
        "prompt": prompt,
        "body": body,
        "options": offered,
        "recommended": recommend and _choose(offered, recommend, "--recommend"),
        "escape": escape and _choose(offered, escape, "--escape"),
        "multi": multi,
        "request": {"to": to, "deadline": deadline},
    }


def approval(prompt: str, body: str | None = None, deadline: int | None = None) -> Form:
    return form(prompt, body, [option(APPROVE, "Approve"), option(DENY, "Deny")], escape=DENY, deadline=deadline)


def review(prompt: str, body: str, to: Audience) -> Form:
    options = [
        option(APPROVE, "Approve"),
        option(CHANGES, "Ask for changes", "Your note goes back to the author."),
        option(DENY, "Deny", "The task fails."),
    ]
    return form(prompt, body, options, to=to, escape=DENY)


def with_a_note(asked: Offer, given: Sequence[str]) -> tuple[Sequence[str], str | None]:
    """Split `changes: add a test` in two, for a reviewer who has only one line to answer in."""
    word, _, note = "\n".join(given).partition(":")
    return ([word], note.strip() or None) if _lookup(asked["options"], word) else (given, None)


def read_answer(asked: Offer, given: Sequence[str]) -> Answer:
    """The text of a free answer, or the id of the chosen option, or their ids if several may be chosen."""
    offered = asked["options"]
    if not asked["multi"]:
        if len(given) != 1:
            raise invalid("this question takes one answer")
        if not given[0].strip():
            raise invalid("the answer is empty")
        return _choose(offered, given[0]) if offered else given[0]
    parts = [part for text in given for part in ([text] if _lookup(offered, text) else text.split(","))]
    chosen = list(dict.fromkeys(_choose(offered, part) for part in parts))
    if not chosen:
        raise invalid("choose at least one option")
    if asked["escape"] in chosen and len(chosen) > 1:
        raise invalid(f"{asked['escape']!r} cannot be chosen together with other options")
    return chosen


def say_answer(asked: Offer, answer: Answer, note: str | None) -> str:
    """An answer in words, for the agent that asked."""
    said = str(answer)
    if asked["options"]:
        ids = answer if isinstance(answer, list) else [answer]
        labels = {choice["id"]: choice["label"] for choice in asked["options"]}
        said = ", ".join(id if labels[id].casefold() == id.casefold() else f"{id} ({labels[id]})" for id in ids)
    return f"{said}\nNote: {note}" if note else said


def is_escape(asked: Offer, answer: Answer) -> bool:
    return answer in (asked["escape"], [asked["escape"]])


def says(answer: str, word: str) -> bool:
    """Whether an answer is that word, however either was capitalised or punctuated."""
    given, wanted = (text.strip(" \t\r\n.!`'\"").casefold() for text in (answer, word))
    return given == wanted


def _lookup(offered: Sequence[Choice], text: str) -> Choice | None:
    wanted = text.strip().casefold()
    return next((o for o in offered if wanted in (o["id"].casefold(), o["label"].strip().casefold())), None)


def _choose(offered: Sequence[Choice], text: str, what: str = "the answer") -> str:
    if choice := _lookup(offered, text):
        return choice["id"]
    ids = [choice["id"] for choice in offered]
    raise invalid(f"{what} {clip(text, 80)!r} is not one of the options: {', '.join(ids)}", options=ids)
