"""The brief: one Markdown text with all that a worker with no other context needs."""

from orch_inbox import jsontext
from orch_inbox.clock import span
from orch_inbox.core.entities import messages, questions, runs, tasks, threads
from orch_inbox.core.records import Question, Run, Task, Thread
from orch_inbox.core.specs import TaskSpec
from orch_inbox.core.txn import Txn
from orch_inbox.text import clip, quote
from orch_inbox.typing_lite import Iterator

MAX_DEPENDENCIES = 50
_HOW_TO_ASK = "\n- `inbox ask --prompt QUESTION --wait` if you cannot go on without an answer."
_MODES = {
    "analysis": "Read and report. Change no code: write only the files that the task asks for.",
    "shared": "Edit this folder in place. Others may be working in it too, so touch only what the task needs.",
    "code": "This git worktree is yours alone. Work only here. What you leave in it is committed when you report.",
}


def write(
    tx: Txn, thread: Thread, database: str, opening: str = "", preparation: str = "", *, may_ask: bool = True
) -> str:
    """`opening` and `preparation` are what the layers above know: a pipeline's block, a merge left open."""
    run_spec, spec = runs.spec(tx, thread.run_id), tasks.spec(tx, thread.task)
    folder = thread.place(run := tx.get(Run, thread.run_id))
    builds_on_code = thread.start_commit not in (None, run.base_commit)
    changes = f"`git diff {(run.base_commit or '')[:12]}` shows what the run has changed so far." * builds_on_code
    branch = f" on branch `{thread.branch}`" if thread.branch else ""
    attempt = f", attempt {thread.attempt_no}" if thread.attempt_no > 1 else ""
    sections = {
        "Goal of the run": run_spec.get("goal"),
        "Task": _paragraphs(run_spec.get("context"), spec.get("body") or spec.get("title")),
        "Recovery: do this instead": spec.get("recovery") if thread.recovery else None,
        "Where": _paragraphs(
            f"`{folder}`{branch} ({thread.execution_mode} mode). {_MODES[thread.execution_mode]}", preparation, changes
        ),
        "Done means": "\n".join(_conditions(spec)),
        "Notes and messages for you": _paragraphs(*_notes(tx, thread)),
        "The last attempt": _last_attempt(tx, thread),
        "Results it builds on": _paragraphs(*_dependency_results(tx, thread, spec)),
        "Questions": _paragraphs(
            *(_question(q) for q in questions.of_task(tx, thread.task) if q.status != "withdrawn")
        ),
        "How to report": _how_to_report(thread, database) + _HOW_TO_ASK * may_ask,
    }
    heading = f"# Task {thread.task_id} of run {thread.run_id}{attempt}" + (
        f": {thread.title}" if "title" in spec else ""
    )
    return _paragraphs(opening, heading, *(f"## {name}\n{text}" for name, text in sections.items() if text)) + "\n"


def _paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def _conditions(spec: TaskSpec) -> Iterator[str]:
    yield from (f"- `{path}` exists." for path in spec.get("outputs", ()))
    yield from (f"- `{command}` exits 0." for command in spec.get("checks", ()))
    if "time_limit" in spec:
        yield f"- You report within {span(spec['time_limit'])}."


def _notes(tx: Txn, thread: Thread) -> Iterator[str]:
    for message in messages.to_holders(tx, thread.task):
        if message.kind != "answer":
            earlier = " (to an earlier attempt)" if message.thread_id not in (None, thread.thread_id) else ""
            yield f"From {message.sender}{earlier}: {message.body}"


def _last_attempt(tx: Txn, thread: Thread) -> str:
    if thread.attempt_no == 1:
        return ""
    *earlier, last = [other for other in threads.of_task(tx, thread.task) if other.attempt_no < thread.attempt_no]
    # An attempt that was only handed back says nothing about the task, so also tell of the one before.
    before = [other for other in earlier if other.reason != "released"][-1:] if last.reason == "released" else []
    return _paragraphs(*(_ending(tx, other) for other in (*before, last)))


def _ending(tx: Txn, thread: Thread) -> str:
    reason = f" ({thread.reason})" if thread.reason not in (None, "reported") else ""
    said = _result(tx, thread.thread_id) or thread.summary
    ignored = f"\nFiles that git ignores were not carried over from `{thread.folder}`." * bool(thread.branch)
    return f"Attempt {thread.attempt_no} ended {thread.status}{reason}" + (f": {said}" if said else ".") + ignored


def _result(tx: Txn, thread_id: str | None) -> str:
    for message in messages.of_kind(tx, thread_id, "result"):
        said = message.view()
        lines = [f"Artifact: `{path}`" for path in said.get("artifacts", ())]
        if lines and (thread := tx.get(Thread, thread_id)).folder:
            lines.append(f"What is in no commit is in `{thread.place(tx.get(Run, thread.run_id))}`.")
        lines += [f"Concern: {concern}" for concern in said.get("concerns", ())]
        return _paragraphs(message.summary, message.body, "\n".join(lines))
    return ""


def _dependency_results(tx: Txn, thread: Thread, spec: TaskSpec) -> Iterator[str]:
    total = len(spec.get("after", ()))
    for task in tasks.dependencies(tx, thread.task, MAX_DEPENDENCIES) if total else ():
        yield f"### {task.task_id} ({task.status})\n{_dependency(tx, task)}"
    if total > MAX_DEPENDENCIES:
        yield f"And {total - MAX_DEPENDENCIES} more: `orch task show --run {thread.run_id} --task TASK` gives each."


def _dependency(tx: Txn, task: Task) -> str:
    """With what it was asked and told, without which a reviewer cannot judge it."""
    asked = clip(tasks.spec(tx, task.id).get("body") or task.title)
    notes = [
        f"It was told: {clip(message.body or '')}"
        for message in messages.to_holders(tx, task.id)
        if message.kind != "answer"
    ]
    answers = [clip(_question(question)) for question in questions.of_task(tx, task.id) if question.answer]
    result = _result(tx, task.thread_id) if task.status == "done" else task.summary
    return "\n".join([f"Its task: {asked}", *notes[-3:], *answers[-3:], f"Its result: {result or 'none'}"])


def _question(question: Question) -> str:
    from orch_inbox.core import forms

    form = jsontext.loads(question.form)
    if not question.answer:
        return f"Q: {form['prompt']}\nNo answer yet ({question.status})."
    answer = jsontext.loads(question.answer)
    stop = forms.is_escape(form, answer) and question.kind == "question"
    advice = "\nThat is the escape option: unless the leader has since said otherwise, stop and `fail`." if stop else ""
    return f"Q: {form['prompt']}\nA ({question.answered_by}): {forms.say_answer(form, answer, question.note)}{advice}"


def _how_to_report(thread: Thread, database: str) -> str:
    who = f"--agent {thread.claimed_by or 'NAME'} --thread {thread.thread_id} --db {quote(database)} --json"
    renewal = (
        "" if thread.tended_until is not None or not thread.lease else f" Call it at least every {span(thread.lease)}."
    )
    return (
        f"When it is done: `inbox done {who} --summary 'what you did'`\n"
        "Add `--body-file FILE` for a long result, and `--concern TEXT` for each doubt.\n"
        "With the same --agent, --thread and --db:\n"
        "- `inbox fail --summary WHY` if you cannot do it.\n"
        f"- `inbox progress --summary NEWS` keeps your claim and shows new messages.{renewal}"
    )
