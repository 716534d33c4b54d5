"""The brief: one Markdown text with all that a worker with no other context needs."""

import os

from orch_inbox.clock import span
from orch_inbox.core.kinds import Mode
from orch_inbox.core.records import Question, Run, Task, Thread
from orch_inbox.core.specs import RunSpec, TaskSpec
from orch_inbox.core.tables import landings, messages, questions, runs, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.text import clip, quote
from orch_inbox.typing_lite import Iterator

MAX_DEPENDENCIES = 50
_EXCERPT = 600

_ALONE = "- Decide alone and ask nothing: if something is unclear, choose, and say so in your report."
_HOW_TO_ASK = "- `inbox ask --prompt QUESTION --wait` if you cannot go on without an answer."
_MODES: dict[Mode, str] = {
    "analysis": "Read and report. Change no code: write only the files that the task asks for.",
    "shared": "Edit this folder in place. Others may be working in it too, so touch only what the task needs.",
    "code": "This git worktree is yours alone. Work only here. What you leave in it is committed when you report.",
}


def write(tx: Transaction, run: Run, thread: Thread, database: str) -> str:
    run_spec, spec = runs.spec(tx, thread.run_id), tasks.spec(tx, thread.task)
    asked = [question for question in questions.of_task(tx, thread.task) if question.status != "withdrawn"]
    sections = {
        "Your work came back": what_came_back(tx, thread),
        "Goal of the run": run_spec.get("goal"),
        "Task": _paragraphs(None if thread.author else run_spec.get("context"), spec.get("body") or spec.get("title")),
        "Recovery: do this instead": spec.get("recovery") if thread.recovery else None,
        "Where": _paragraphs(*_where(run, run_spec, thread)),
        "Done means": "\n".join(_conditions(spec, runs.checks_for(tx, thread, spec))),
        "Notes and messages for you": _paragraphs(*_notes(tx, thread)),
        "The last attempt": _last_attempt(tx, thread),
        "Results it builds on": _paragraphs(*_dependency_results(tx, run, thread, spec)),
        "Questions": _paragraphs(
            *(_question(q) for q in asked if (q.kind, q.thread_id) != ("review", thread.thread_id))
        ),
        "How to report": _how_to_report(run, thread, database, spec),
    }
    attempt = f", attempt {thread.attempt_no}" if thread.attempt_no > 1 else ""
    title = f": {thread.title}" if spec.get("title") else ""
    return (
        _paragraphs(
            "\n".join(_opening(tx, run_spec, spec, thread, thread.place(run))),
            f"# Task {thread.task_id} of run {thread.run_id}{attempt}{title}",
            *(f"## {name}\n{text}" for name, text in sections.items() if text),
        )
        + "\n"
    )


def _paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def what_came_back(tx: Transaction, thread: Thread) -> str:
    """Why a result that was handed in is its holder's again."""
    if not thread.handover or thread.is_handed_in or not thread.live:
        return ""
    from orch_inbox.core.reports import returns

    if review := thread.handed_over().get("review"):
        return returns.changes_in_words(tx.get(Question, review))
    landing = landings.of_thread(tx, thread)
    return returns.in_words(returns.refusal(tx, thread, landing)) if landing and landing.status == "returned" else ""


def _opening(tx: Transaction, run_spec: RunSpec, spec: TaskSpec, thread: Thread, folder: str) -> Iterator[str]:
    if opening := run_spec.get("opening"):
        yield opening
    if (phase := spec.get("phase", "")) in (names := run_spec.get("phases", ())):
        from orch_inbox.core.reports import phases

        endings = {name: phases.ending(its) for name, its in phases.members(tx, thread.run_id, names).items() if its}
        over = ", ".join(f"{name} ({ending})" for name, ending in endings.items() if ending)
        yield f"- This is phase {names.index(phase) + 1} of {len(names)}: {phase}."
        yield f"- Phases finished so far: {over or 'none'}."
    if (path := run_spec.get("excerpt")) and (start := _start_of(f"{folder}/{path}")):
        yield f"- `{path}` begins:\n"
        yield from (f"> {line}" for line in start.splitlines())


def _start_of(path: str) -> str:
    if not os.path.isfile(path):  # a task of the run has yet to write it
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_EXCERPT)
    except OSError:
        return ""


def _where(run: Run, run_spec: RunSpec, thread: Thread) -> Iterator[str]:
    branch = f" on branch `{thread.branch}`" if thread.branch else ""
    yield f"`{thread.place(run)}`{branch} ({thread.execution_mode} mode). {_MODES[thread.execution_mode]}"
    if conflicts := thread.conflict_list():
        resolve = (
            " Resolve that merge conflict first: edit each file so that it keeps what both sides intend,"
            " with no conflict markers. You need not run git."
        )
        files = ", ".join(f"`{name}`" for name in conflicts)
        what = (
            "What has landed conflicts with your work" if thread.handover else "The work that this builds on conflicts"
        )
        yield f"{what} in {files}." + resolve * (thread.execution_mode == "code")
        if run_spec.get("setup"):
            yield "The set-up command may have failed on that conflict. It runs again when you report."
    if thread.start_commit not in (None, run.base_commit) and not thread.author:
        yield f"`git diff {(run.base_commit or '')[:12]}` shows what the run has changed so far."


def _conditions(spec: TaskSpec, checks: list[str]) -> Iterator[str]:
    yield from (f"- `{path}` exists." for path in spec.get("outputs", ()))
    yield from (f"- `{command}` exits 0." for command in checks)
    if word := spec.get("confirmation"):
        yield f"- A person has answered `{word}` to a question of yours (`inbox ask --to human`)."
    if limit := spec.get("time_limit"):
        yield f"- You report within {span(limit)}."


def _notes(tx: Transaction, thread: Thread) -> Iterator[str]:
    for message in messages.to_holders(tx, thread.task):
        earlier = " (to an earlier attempt)" if message.thread_id not in (None, thread.thread_id) else ""
        yield f"From {message.sender}{earlier}: {message.body}"


def _last_attempt(tx: Transaction, thread: Thread) -> str:
    if thread.attempt_no == 1:
        return ""
    *earlier, last = [other for other in threads.of_task(tx, thread.task) if other.attempt_no < thread.attempt_no]
    # An attempt that was only handed back says nothing about the task, so also tell of the one before.
    before = [other for other in earlier if other.reason != "released"][-1:] if last.reason == "released" else []
    return _paragraphs(*(_ending(tx, other) for other in (*before, last)))


def _ending(tx: Transaction, thread: Thread) -> str:
    reason = f" ({thread.reason})" if thread.reason not in (None, "reported") else ""
    said = _result(tx, thread, thread) or thread.summary
    ignored = f"\nFiles that git ignores were not carried over from `{thread.folder}`." * bool(
        thread.branch and thread.folder
    )
    if aside := thread.what_was_saved().get("set_aside"):
        ignored += f"\nIt left more work, which is not in your folder, in {' and '.join(aside)}."
    return f"Attempt {thread.attempt_no} ended {thread.status}{reason}" + (f": {said}" if said else ".") + ignored


def _result(tx: Transaction, thread: Thread, reader: Thread) -> str:
    if not (said := messages.result_of(tx, thread.thread_id)):
        return ""
    run = tx.get(Run, thread.run_id)

    def full_path(path: str) -> str:
        """In the reader's own folder if a commit has brought it there, since the other may be cleaned away."""
        ours = os.path.join(reader.place(run), path)
        came_along = thread.branch and reader.folder and os.path.exists(ours)
        copy = thread.handed_over().get("copies", {}).get(path)
        if came_along and not os.path.isabs(path):
            return ours
        return copy or (path if thread.branch and not thread.folder else os.path.join(thread.place(run), path))

    outputs = tasks.spec(tx, thread.task).get("outputs", ()) if thread.status == "done" else ()
    lines = [f"Output: `{full_path(path)}`" for path in outputs]
    lines += [f"Artifact: `{full_path(path)}`" for path in said.get("artifacts", ())]
    lines += [f"Concern: {concern}" for concern in said.get("concerns", ())]
    return _paragraphs(said["summary"], said["body"], "\n".join(lines))


def _where_its_changes_are(run: Run, done: Thread, reader: Thread) -> Iterator[str]:
    saved = done.what_was_saved()
    if done.branch and not reader.folder and saved.get("changed", True):
        where = f"in the commit {done.landed_as[:12]}" if done.landed_as else f"on the branch `{done.branch}`"
        yield f"Its changes are not in your folder. They are {where}."
    elif done.execution_mode == "shared" and reader.folder:
        yield f"Its changes are not in your folder. They are in `{done.place(run)}`, uncommitted."
    if left_out := saved.get("left_out"):
        yield f"These files of it are not in your folder, but in `{done.folder}`: {', '.join(left_out)}"


def _dependency_results(tx: Transaction, run: Run, thread: Thread, spec: TaskSpec) -> Iterator[str]:
    total = len(spec.get("after", ()))
    for task in tasks.dependencies(tx, thread.task, MAX_DEPENDENCIES) if total else ():
        yield f"### {task.task_id} ({task.status})\n{_dependency(tx, task, run, thread)}"
    if total > MAX_DEPENDENCIES:
        yield f"And {total - MAX_DEPENDENCIES} more: `orch task show --run {thread.run_id} --task TASK` gives each."


def _dependency(tx: Transaction, task: Task, run: Run, reader: Thread) -> str:
    """Its result, with what it was asked and told, without which a reviewer cannot judge it."""
    asked = clip(tasks.spec(tx, task.id).get("body") or task.title)
    notes = [f"It was told: {clip(message.body or '')}" for message in messages.to_holders(tx, task.id)]
    answers = [clip(_question(q)) for q in questions.of_task(tx, task.id) if q.status == "answered"]
    result = task.summary
    if task.status == "done":
        done = tx.get(Thread, task.thread_id)
        result = "\n".join([_result(tx, done, reader), *_where_its_changes_are(run, done, reader)])
    return "\n".join([f"Its task: {asked}", *notes[-3:], *answers[-3:], f"Its result: {result or 'none'}"])


def _question(question: Question) -> str:
    from orch_inbox.core import forms

    form = question.asked()
    if (answer := question.chosen()) is None:
        return f"Q: {form['prompt']}\nNo answer yet ({question.status})."
    stop = forms.is_escape(form, answer) and question.kind == "question"
    advice = "\nThat is the escape option: unless the leader has since said otherwise, stop and `fail`." if stop else ""
    return f"Q: {form['prompt']}\nA ({question.answered_by}): {forms.say_answer(form, answer, question.note)}{advice}"


def identity(thread: Thread, database: str) -> str:
    return f"--agent {thread.claimed_by or 'NAME'} --thread {thread.thread_id} --db {quote(database)} --json"


def _how_to_report(run: Run, thread: Thread, database: str, spec: TaskSpec) -> str:
    who = identity(thread, database)
    renewal = f" Call it at least every {span(thread.lease)}." if thread.keeper == "worker" and thread.lease else ""
    what = (
        "--verdict approve|changes --summary 'what must change, if anything'"
        if thread.author
        else "--summary 'what you did'"
    )
    waits = run.tip and thread.branch and thread.keeper == "worker"
    return (
        f"When it is done: `inbox done {who} {what}`\n"
        + "If it replies `handed_in`, run it again, until your work has landed or is in review.\n" * bool(waits)
        + "Add `--body-file FILE` for a long result, and `--concern TEXT` for each doubt.\n"
        "With the same --agent, --thread and --db:\n"
        "- `inbox fail --summary WHY` if you cannot do it.\n"
        f"- `inbox progress --summary NEWS` keeps your claim and shows new messages.{renewal}\n"
        + (_ALONE if spec.get("decide_alone") else _HOW_TO_ASK)
    )
