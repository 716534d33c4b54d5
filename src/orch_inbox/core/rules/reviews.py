"""Holding a result back until someone has approved it. A review is a question on the author's thread."""

from orch_inbox import jsontext
from orch_inbox.core import forms
from orch_inbox.core.kinds import Audience, Stage
from orch_inbox.core.records import Question, Run, Task, Thread
from orch_inbox.core.reports import returns
from orch_inbox.core.rules import edits, landing, results
from orch_inbox.core.specs import TaskSpec
from orch_inbox.core.tables import landings, questions, runs, tasks, threads
from orch_inbox.core.transaction import Transaction
from orch_inbox.text import clip
from orch_inbox.typing_lite import Iterator

ROUNDS_WITH_A_ROLE = 3
_PEOPLE: dict[str, Audience] = {"human": "human", "leader": "leader"}
_LONGEST_STEM = 52  # so that TASK.review-N is still a name
_MERGED_IN = " What has landed meanwhile is merged into your folder, so look for conflict markers too."
_LONGEST_TEXT = 20_000
_BEFORE_NEW_WORK = 2**31 - 1


def begin(tx: Transaction, thread: Thread, reviewer: str) -> None:
    task = tx.get(Task, thread.task)
    earlier = [question for question in questions.of_task(tx, task.id) if question.kind == "review"]
    rounds = [q for q in earlier if q.thread_id == thread.thread_id and q.chosen() == forms.CHANGES]
    audience = _PEOPLE.get(reviewer, "reviewer" if len(rounds) < ROUNDS_WITH_A_ROLE else "human")
    about = "\n\n".join(_about(tx, thread, rounds))
    diff = f"\n\nTo see it: orch diff --run {task.run_id} --task {task.task_id}" * bool(thread.branch)
    prompt = f"Review {task.task_id}" + f": {task.title}" * (task.title != task.task_id)
    form = forms.review(prompt, about + diff, audience)
    question = questions.create(tx, "review", form, thread.holder, task.run_id, task, thread.thread_id)
    thread.status, thread.stage = "blocked", "in_review"
    threads.stop_the_clocks(tx, thread)
    task.summary = clip(thread.submitted()["report"]["summary"])
    if audience != "reviewer":
        tasks.wait_on(tx, task, question, "blocked")
        return
    tasks.move(tx, task, "blocked", None)  # the leader has no part in it, and is not woken
    name = tasks.free_name(tx, task.run_id, f"{task.task_id[:_LONGEST_STEM]}.review", len(earlier) + 1)
    body = "\n\n".join(_instructions(tx, thread, about))
    spec: TaskSpec = {
        "title": clip(prompt, 200),
        "body": body,
        "to": reviewer,
        "priority": _BEFORE_NEW_WORK,
    }
    commit = thread.result_commit if thread.branch else thread.start_commit
    edits.add_our_own(tx, task.run_id, name, spec, commit, question.question_id)


def settle(tx: Transaction, question: Question, task: Task) -> None:
    """Do what the answer says."""
    thread = tx.get(Thread, question.thread_id)
    if question.chosen() == forms.DENY:  # as with a gate, no retry, recovery or skip may get past it
        task.summary = clip(f"The review was denied by {tx.actor}" + (f": {question.note}" if question.note else ""))
        threads.finish(tx, [thread], "failed", "denied", task.summary)
        tasks.move(tx, task, "failed", "task_failed", task.summary)
        return
    tasks.move(tx, task, "running", None)
    if question.chosen() == forms.CHANGES:
        thread.handover = jsontext.dumps({**thread.handed_over(), "review": question.question_id})
        is_behind = bool(thread.branch) and tx.get(Run, task.run_id).landed > thread.landed_before
        news = returns.changes_in_words(question) + _MERGED_IN * is_behind
        stage: Stage = "updating" if is_behind else "working"
        landing.give_back(tx, thread, stage, "Changes were asked for.", news, must_be_read=True)
        return
    thread.status = "claimed"
    if thread.branch and tx.get(Run, task.run_id).tip:
        landing.enqueue(tx, thread, is_attended=thread.keeper != "worker")
    else:
        results.record_what_was_held(tx, thread)


def _about(tx: Transaction, thread: Thread, rounds: list[Question]) -> Iterator[str]:
    report, handover, spec = thread.submitted()["report"], thread.handed_over(), tasks.spec(tx, thread.task)
    yield clip(report["summary"], _LONGEST_TEXT)
    if report["body"]:
        yield clip(report["body"], _LONGEST_TEXT)
    lines = [f"Concern: {clip(concern)}" for concern in (*report.get("concerns", ()), *handover.get("concerns", ()))]
    lines += [f"Artifact: {path}" for path in report.get("artifacts", ())]
    lines += [f"Passed: {command}" for command in runs.checks_for(tx, thread, spec)]
    if thread.branch:
        files = handover.get("files", [])
        lines.append(f"Changed: {', '.join(files[:20]) or 'nothing'}" + ", …" * (len(files) > 20))
    if tx.get(Run, thread.run_id).tip:
        lines += [f"It also merges in the commit {commit[:12]}." for commit in handover.get("merges", ())]
    if lines:
        yield "\n".join(lines)
    yield from (f"Round {n} asked for this: {clip(past.note or '')}" for n, past in enumerate(rounds, 1))


def _was_approved(tx: Transaction, thread: Thread) -> bool:
    return any(review.chosen() == forms.APPROVE for review in questions.reviews_on(tx, thread))


def _instructions(tx: Transaction, thread: Thread, about: str) -> Iterator[str]:
    spec = tasks.spec(tx, thread.task)
    yield f"Review the work of task {thread.task_id}. Change nothing yourself."
    if floors := [commit[:12] for commit in thread.handed_over().get("floors", ())]:
        how = (
            f"git diff {floors[0]} HEAD"
            if len(floors) == 1
            else f"git log -p --remerge-diff HEAD --not {' '.join(floors)}"
        )
        yield f"Your folder is the commit under review, and `{how}` shows that work."
    if (landing := landings.of_thread(tx, thread)) and landing.refusal and _was_approved(tx, thread):
        yield (
            f"An earlier version was approved, and then came back: {landing.why_returned()['message']}. Look above all"
            " at the repair, which `git log -1 -p --remerge-diff --merges` and the commits after it show."
        )
    asked = (runs.spec(tx, thread.run_id).get("context"), spec.get("body") or thread.title)
    yield "\n".join(["### What it was to do", *(clip(text, _LONGEST_TEXT) for text in asked if text)])
    yield f"### What its author reports\n{about}"
    yield (
        "### Your verdict\nGive `approve` if it does what was asked and is fit to keep. Otherwise give `changes`, and"
        " say exactly what must change: the author gets your words. If you cannot run `inbox`, make your last line"
        " `VERDICT: approve` or `VERDICT: changes`."
    )
