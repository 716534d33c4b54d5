"""What must hold of a landing run's branch. Each check yields (kind, detail), and reads git without the product."""

import re
import subprocess
from collections import Counter

from chaos.tables import grouped


def check(journal, tables, passed):
    """`passed` are the trees on which the check has passed outside any worker's folder."""
    for run in (run for run in tables.runs.values() if run.tip):
        branch = f"orch/{run.run_id}/result"
        threads = {key: thread for key, thread in tables.threads.items() if thread.run_id == run.run_id}
        commits = Counter(re.findall(r"(?m)^Orch-Thread: (\S+)$", _git(run, "log", "--format=%B", branch, "--")))
        yield from tips(run, branch, passed)
        yield from landed_once(run, branch, threads, commits, tables)
        yield from reviewed(journal, run, commits, tables)


def tips(run, branch, passed):
    history = [line.split() for line in _git(run, "log", "-g", "--format=%H %T", branch, "--").splitlines()][::-1]
    if not history or history[-1][0] != run.tip:
        yield "lost tip", f"{branch} is not at {run.tip}"
    for (before, _), (commit, tree) in zip(history, history[1:], strict=False):  # noqa: RUF007
        if tree not in passed:
            yield "unchecked tip", f"{branch} was moved to {commit}, which never passed"
        if _git(run, "rev-list", f"{commit}..{before}"):
            yield "lost tip", f"{branch} went from {before} to {commit}, which does not contain it"


def landed_once(run, branch, threads, commits, tables):
    files = set(_git(run, "ls-tree", "--name-only", branch).split())
    reverted = set(re.findall(r"(?m)^Orch-Reverts: (\S+)$", _git(run, "log", "--format=%B", branch, "--")))
    for thread_id, thread in threads.items():
        is_done, times = thread.status == "done" and thread.execution_mode == "code", commits[thread_id]
        task = tables.tasks[run.run_id, thread.task_id]
        if times and not is_done:
            yield "withdrawn but landed", f"{thread_id} is {thread.status}, and has a commit on {branch}"
        if is_done and times != 1:
            yield "landed twice" if times else "lost landing", f"{thread_id} has {times} commits on {branch}"
        if is_done and (thread_id in files) == (thread.task_id in reverted):
            yield "lost landing", f"{branch} {'still has' if thread_id in files else 'lacks'} the work of {thread_id}"
        if thread.task_id in reverted and task.status != "cancelled":
            yield "lost landing", f"{thread.task_id} of {run.run_id} was reverted, and is {task.status}"


def reviewed(journal, run, commits, tables):
    """An approval stands until the work comes back to its author, or is put up for review again."""
    wanted = {
        c.options["task"] for c in journal.of("orch task add") if c.options["run"] == run.run_id and c.options["review"]
    }
    events = grouped(tables.events, "thread_id")
    for thread_id in (each for each in commits if tables.threads[each].task_id in wanted):
        approved = False
        for event in events[thread_id,]:
            question = tables.questions.get(event.question_id)
            if question and question.kind == "review" and event.topic in ("question_asked", "question_answered"):
                approved = event.topic == "question_answered" and question.answer == '"approve"'
            elif event.topic in ("task_returned", "task_resumed"):
                approved = False
        if not approved:
            yield "unreviewed landing", f"{thread_id} has landed with no approval of its last commit"


def _git(run, *words):
    return subprocess.run(["git", "-C", run.workspace, *words], capture_output=True, text=True).stdout
