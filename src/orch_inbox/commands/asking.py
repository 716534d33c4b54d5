"""What the leader's and the worker's `ask` share: the options of a question, and waiting for its answer."""

from orch_inbox import options, text
from orch_inbox.commands.context import Context
from orch_inbox.core import forms
from orch_inbox.core.entities import questions
from orch_inbox.core.lifecycle import asking
from orch_inbox.core.records import HUMAN, Question
from orch_inbox.errors import OrchError, did_you_mean, invalid
from orch_inbox.options import Option, long_text, switch
from orch_inbox.typing_lite import Annotated, Any, Callable, Data, Sequence, TypedDict

_MAX_LABEL = 500


def _option(value: str) -> Data:
    id, _, label = value.partition("=")
    return _checked_option({"id": id.strip(), "label": label.strip() or id.strip()})


def _options_file(path: str) -> list[Data]:
    import json

    try:
        listed = json.loads(text.read_file(path))
    except (ValueError, RecursionError) as error:
        raise invalid(f"{path} is not JSON: {error}") from None
    if not isinstance(listed, list):
        raise invalid(f"{path} must hold a list of {{id, label, description, flags}}")
    return [_checked_option(entry) for entry in listed]


def _checked_option(entry: Any) -> Data:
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
        Sequence[Data], Option("ID=LABEL", "A choice. With any, only those are answers.", _option, many=True)
    ]
    options_json: Annotated[
        Sequence[Data], Option("FILE", "Choices as a JSON list of {id, label, description, flags}.", _options_file)
    ]
    recommend: Annotated[str, Option("ID", "The choice that you would make.")]
    escape: Annotated[str, Option("ID", "The choice that means: do not go on. Default: an added `stop`.")]
    multi: Annotated[bool, switch("Allow several choices.")]
    deadline: Annotated[
        int, Option("DURATION", "When it expires. Default: 24h for a person, never for the leader.", options.duration)
    ]


def form_of(prompt: str, to: str, choices: Choices) -> Data:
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


def until_settled(ctx: Context, question: Question, timeout: int, hint: str, *, prompt: bool = False) -> Question:
    """Wait for the question to leave `open`. With `prompt`, a person at the terminal races the other ways to answer."""

    def look() -> Question | None:
        with ctx.read() as tx:
            latest = questions.require(tx, question.question_id)
        return None if latest.status == "open" else latest

    if prompt and question.audience == HUMAN and question.status == "open":
        timeout = offer_on_terminal(ctx, question, timeout)
    if settled := ctx.wait(look, 0 if ctx.in_memory else timeout):
        return settled
    message = f"question {question.question_id} has no answer yet, and is still open"
    raise OrchError("timeout", message, hint, question_id=question.question_id)


def offer_on_terminal(ctx: Context, question: Question, timeout: int, wanted: Callable[[], bool] = lambda: True) -> int:
    """Returns what is left of the timeout."""
    give_up = ctx.clock.now() + timeout

    def still_open() -> bool:
        with ctx.read() as tx:
            return (
                questions.require(tx, question.question_id).status == "open" and ctx.clock.now() < give_up and wanted()
            )

    if ctx.prompter and (given := ctx.prompter(question.view(), still_open)):
        try:
            with ctx.write(person(ctx), ctx.prompt_via) as tx:
                asking.answer(tx, questions.require(tx, question.question_id), given, None)
        except OrchError as error:
            if error.code != "not_open":
                raise
    return max(0, give_up - ctx.clock.now())


def is_mirrored(ctx: Context) -> bool:
    return ctx.env.get("ORCH_MIRROR", "").lower() != "off"


def fall_back_to_local(ctx: Context) -> bool:
    """With no database to mirror a local prompt in, the same rules run on one that is only in memory."""
    try:
        if is_mirrored(ctx) and ctx.open():
            return False
    except OrchError:
        pass
    ctx.use_memory()
    return True


def person(ctx: Context) -> str:
    return ctx.env.get("USER") or ctx.env.get("LOGNAME") or HUMAN


def shown_to_asker(ctx: Context, question: Question) -> Data:
    """Once the asker has seen how its question ended, the same `ask` is a new question."""
    over = question.status in ("answered", "withdrawn") or (question.status == "expired" and not question.thread_id)
    if over and not question.shown:
        ctx.once_shown(lambda tx: questions.mark_shown(tx, [question.question_id]))
    elif question.status == "expired" and not question.expiry_shown:
        ctx.once_shown(
            lambda tx: tx.execute(
                "UPDATE questions SET expiry_shown = 1 WHERE seq = ? AND status = 'expired'", question.seq
            )
        )
    return question.view()
