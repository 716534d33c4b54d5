"""The messages, in Block Kit. Whatever an agent wrote goes through `fit` and into `plain`."""

from orch_inbox.clock import SECOND, iso
from orch_inbox.core import forms
from orch_inbox.core.records import Question
from orch_inbox.core.shapes import Choice, Offer
from orch_inbox.slack.ledger import NOTICE, Post
from orch_inbox.slack.markup import CUT, fit, plain
from orch_inbox.typing_lite import Data

CHOOSE, PICK, SEND = "choose", "pick", "send"  # action ids
_TITLES = {
    "question": "Question",
    "gate": "Gate",
    "clarify": "Clarification",
    "approval": "Approval",
    "review": "Review",
    "budget": "Budget",
}
_MOST_BUTTONS = 10
_SECTION, _LABEL = 3000, 75  # Slack's limits
_PROMPT, _BRIEF = 1500, 300


def asking(post: Post, question: Question, *, brief: bool = False) -> Data:
    """`brief` is for when Slack refuses the whole, whose limit it does not publish."""
    form = question.asked()
    title = _TITLES[question.kind]
    blocks = _about(post, question, title, form, brief=brief, choices=question.kind == "question")
    if form["options"] and not brief:
        blocks += _controls(post, form)
    how = "Reply in this thread to answer."
    if form["options"]:
        how = f"{'Reply' if brief else 'Choose, or reply'} in this thread with "
        how += "ids, separated by commas." if form["multi"] else "an id or label."
    if question.kind == "review":
        how += " To say what must change, reply `changes: your note`."
    if deadline := question.deadline_at:
        how += f" Expires <!date^{deadline // SECOND}^{{date_short_pretty}} at {{time}}|{iso(deadline)}>."
    blocks.append({"type": "context", "elements": [{"type": "mrkdwn", "text": how, "verbatim": True}]})
    return _message(f"{title}: {question.preview}", blocks)


def parked(post: Post, question: Question) -> Data:
    headline = f"Task {question.task_id} is parked: its question expired with no answer."
    remedy = f"To ask it again: orch question force-resume {question.question_id} --confirm"
    about = _about(post, question, "Parked task", forms.form(question.preview), brief=True)
    return _message(headline, [*about, _section(fit(f"{headline}\n{remedy}", _SECTION))])


def closed(post: Post, question: Question | None, *, brief: bool = False) -> Data:
    """The same message with no buttons, and how it ended."""
    if not question:
        return note("Withdrawn: its run was deleted.")
    form = question.asked()
    outcome = {
        "open": "Expired, then reopened.",
        "expired": "Expired with no answer.",
        "withdrawn": "Withdrawn: it needs no answer any more.",
    }.get(question.status)
    if not outcome:
        said = forms.say_answer(form, question.chosen() or "", question.note)
        outcome = f"Answered by {question.answered_by} via {question.answered_via}: {said}"
    title = "Was parked" if post.kind == NOTICE else _TITLES[question.kind]
    about = _about(post, question, title, form, brief=brief or post.kind == NOTICE)
    return _message(f"{title}: {question.status}", [*about, _section(fit(outcome, _BRIEF if brief else _PROMPT))])


def note(text: str) -> Data:
    return _message(text, [_section(fit(text, _SECTION))])


def _message(summary: str, blocks: list[Data]) -> Data:
    # With blocks, `text` shows only in notifications.
    return {"text": fit(summary, _BRIEF), "blocks": blocks, "parse": "none", "link_names": False}


def _about(
    post: Post, question: Question, title: str, form: Offer, *, brief: bool, choices: bool = False
) -> list[Data]:
    where = {"from": question.asked_by, "run": question.run_id, "task": question.task_id}
    origin = " · ".join([*(f"{key} {value}" for key, value in where.items() if value), question.question_id])
    texts = [fit(form["prompt"], _BRIEF if brief else _PROMPT)]
    if form["body"]:
        texts.append(fit(form["body"], _BRIEF if brief else _SECTION))
    if choices and form["options"]:
        each = _SECTION // len(form["options"]) - 1  # so that every option is listed
        texts.append("\n".join(fit(_describe(form, option), each) for option in form["options"]))
    if any(CUT in text for text in texts):
        texts.append(f"⚠ Some text was cut to fit. Read it whole: orch question show {question.question_id}")
    header = {"type": "header", "block_id": post.ref, "text": plain(title)}
    return [header, {"type": "context", "elements": [plain(fit(origin, _BRIEF))]}, *map(_section, texts)]


def _describe(form: Offer, option: Choice) -> str:
    flags = ["recommended"] * (option["id"] == form["recommended"]) + option["flags"]
    line = f"• {option['id']}" + "".join(f" [{flag}]" for flag in flags) + f": {option['label']}"
    return f"{line} – {option['description']}" if option["description"] else line


def _controls(post: Post, form: Offer) -> list[Data]:
    def actions(*elements: Data) -> Data:
        return {"type": "actions", "block_id": f"{post.ref}/answer", "elements": list(elements)}

    choices: list[Data] = [
        {"text": plain(fit(option["label"], _LABEL)), "value": option["id"]} for option in form["options"]
    ]
    if not form["multi"] and len(choices) <= _MOST_BUTTONS:
        styles = {form["escape"]: {"style": "danger"}, form["recommended"]: {"style": "primary"}}
        buttons = [{"type": "button", "action_id": f"{CHOOSE}:{c['value']}", **c} for c in choices]
        return [actions(*(button | styles.get(button["value"], {}) for button in buttons))]
    kind = "multi_static_select" if form["multi"] else "static_select"
    menu = {"type": kind, "action_id": PICK, "placeholder": plain("Choose"), "options": choices}
    send = {"type": "button", "action_id": SEND, "text": plain("Answer"), "style": "primary"}
    # An actions block cannot hold a multiple select.
    return [_section("Choose, then press Answer.") | {"accessory": menu}, actions(send)]


def _section(fitted: str) -> Data:
    return {"type": "section", "text": plain(fitted)}
