"""The options of a question, which the leader's and the worker's `ask` share."""

from orch_inbox import options, text
from orch_inbox.core import forms
from orch_inbox.core.kinds import Audience
from orch_inbox.core.shapes import Choice, Form
from orch_inbox.errors import did_you_mean, invalid
from orch_inbox.options import Option, long_text, switch
from orch_inbox.typing_lite import Annotated, Any, Sequence, TypedDict

_MAX_LABEL = 500


def _option(value: str) -> Choice:
    id, _, label = value.partition("=")
    return _checked_option({"id": id.strip(), "label": label.strip() or id.strip()})


def _options_file(path: str) -> list[Choice]:
    import json

    try:
        listed = json.loads(text.read_file(path))
    except (ValueError, RecursionError) as error:
        raise invalid(f"{path} is not JSON: {error}") from None
    if not isinstance(listed, list):
        raise invalid(f"{path} must hold a list of {{id, label, description, flags}}")
    return [_checked_option(entry) for entry in listed]


def _checked_option(entry: Any) -> Choice:
    keys = ("id", "label", "description", "flags")
    if not isinstance(entry, dict) or not isinstance(entry.get("id"), str):
        raise invalid("each option is an object with a text `id`")
    for key in entry.keys() - keys:
        raise invalid(f"an option has no key {key!r}.{did_you_mean(key, keys)}")
    label, description, flags = entry.get("label") or entry["id"], entry.get("description"), entry.get("flags") or []
    if not (isinstance(flags, list) and all(isinstance(value, str) for value in (label, description or "", *flags))):
        raise invalid(f"option {entry['id']!r}: its label and description are text, and its flags a list of names")
    if len(label) > _MAX_LABEL or len(flags) > 8:
        raise invalid(f"option {entry['id']!r}: a label has at most {_MAX_LABEL} characters, and 8 flags")
    return forms.option(
        options.name(entry["id"]),
        options.filled(label),
        description and text.checked(description),
        [*map(options.name, flags)],
    )


Prompt = Annotated[str, Option("TEXT", "The question.", options.filled, file_twin=True)]
WaitForAnswer = Annotated[bool, switch("Wait for the answer.")]


class Choices(TypedDict, total=False):
    body: Annotated[str, long_text("The context that whoever answers needs.")]
    option: Annotated[
        Sequence[Choice], Option("ID=LABEL", "A choice. With any, only those are answers.", _option, many=True)
    ]
    options_json: Annotated[
        Sequence[Choice], Option("FILE", "Choices as a JSON list of {id, label, description, flags}.", _options_file)
    ]
    recommend: Annotated[str, Option("ID", "The choice that you would make.")]
    escape: Annotated[str, Option("ID", "The choice that means: do not go on. Default: an added `stop`.")]
    multi: Annotated[bool, switch("Allow several choices.")]
    deadline: Annotated[
        int, Option("DURATION", "When it expires. Default: 24h for a person, never for the leader.", options.duration)
    ]


def form_of(prompt: str, to: Audience, choices: Choices) -> Form:
    return forms.form(
        prompt,
        choices.get("body"),
        [*choices.get("options_json", ()), *choices.get("option", ())],
        to=to,
        deadline=choices.get("deadline"),
        recommend=choices.get("recommend"),
        escape=choices.get("escape"),
        multi=choices.get("multi", False),
    )
