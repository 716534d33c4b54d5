"""Compares what callers were told with what the database and git hold. Each check yields (kind, detail)."""

import json
import subprocess
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise

from chaos.tables import grouped

OUTCOMES = {"inbox done": "done", "inbox fail": "failed"}
REFUSALS = {
    "inbox claim": ("timeout", "already_claimed", "thread_finished"),
    "inbox wait": ("timeout",),
    "orch wait": ("timeout", "needs_leader", "run_ended"),
    "orch retry": ("wrong_state",),
    "orch dispatch": ("wrong_state",),
    "orch task skip": ("wrong_state",),
    "orch cancel": ("wrong_state", "merge_conflict", "check_failed"),
    "orch merge": ("merge_conflict", "check_failed"),
    "orch question answer": ("not_open",),
    **dict.fromkeys(("inbox progress", "inbox send", "inbox ask", "inbox fail"), ("thread_finished",)),
    "inbox done": ("thread_finished", "merge_conflict", "check_failed", "unread_messages"),
}


def check(journal, tables):
    checks = (replies, runs, results, messages, retries, holders, order, answers, readers, edits)
    return [problem for one in checks for problem in one(journal, tables)]


def replies(journal, tables):
    """A call that was left alive succeeds or is refused for a reason that the load explains."""
    for call in journal.calls:
        expected = call.ok or call.code in REFUSALS.get(call.command, ()) or (call.killed and not call.reply)
        if not (expected or (call.code == "storage" and journal.in_outage(call.began, call.ended))):
            yield "unexpected reply", f"{call.command} exited {call.status}: {call.reply} {call.stderr[-500:]}"


def runs(journal, tables):
    yield from (("damaged database", str(damage)) for damage in tables.damage)
    for run in {call.options["run"] for call in journal.told("orch run create")} - tables.runs.keys():
        yield "lost run", run
    for key in {_task_of(call) for call in journal.told("orch task add")} - tables.tasks.keys():
        yield "lost task", key
    tasks, events = grouped(tables.tasks.values(), "run_id"), grouped(tables.events, "run_id")
    for run in tables.runs.values():
        statuses = Counter(task.status for task in tasks[run.run_id,])
        endings = {"done", "skipped", "cancelled"} if run.tip else {"done"}
        if run.status not in endings or set(statuses) - endings:
            yield "unfinished run", f"{run.run_id} is {run.status}, with {dict(statuses)}"
        if [event.ordinal for event in events[run.run_id,]] != list(range(1, run.event_count + 1)):
            yield "damaged database", f"the events of {run.run_id} have a gap or a repeat"


def results(journal, tables):
    stored, deeds = grouped(tables.messages, "thread_id", "kind"), Counter(deed[:2] for deed in journal.deeds)
    sent = {(call.options["thread"], call.options["summary"]): call for call in journal.of(*OUTCOMES)}
    for call in journal.of(*OUTCOMES):
        thread, said = call.options["thread"], (call.options["summary"], call.options["body"])
        taken, late = ([(m.summary, m.body) for m in stored[thread, kind]] for kind in ("result", "late_result"))
        is_held = call.ok and call.data["thread"]["status"] not in OUTCOMES.values()  # it may yet come back
        if call.ok and not is_held and (said not in taken or tables.threads[thread].status != OUTCOMES[call.command]):
            yield "lost result", f"{thread} does not have `{said[0]}`, which was accepted"
        if call.code == "thread_finished" and said in taken:
            yield "unexpected result", f"{thread} has `{said[0]}`, which was refused"
        if call.code == "thread_finished" and not taken and late.count(said) != 1:
            yield "lost result", f"{thread} has `{said[0]}` as a late result {late.count(said)} times"
    asked = grouped(tables.questions.values(), "thread_id")
    for thread_id, thread in tables.threads.items():
        taken = stored[thread_id, "result"]
        if len(taken) > 1:
            yield "duplicate result", f"{thread_id} has {len(taken)} results"
        if thread.status == "done" and not taken:
            yield "lost result", f"{thread_id} is done, with no result"
        if (thread.claimed_by or "").startswith("loop"):
            if thread.status == "done" and not deeds["succeeded", thread_id]:
                yield "unexpected result", f"{thread_id} is done, but its command never succeeded"
            if deeds["started", thread_id] > 1 + len(asked[thread_id,]) + len(stored[thread_id, "returned"]):
                yield "duplicate result", f"the command of {thread_id} ran {deeds['started', thread_id]} times"
        elif taken and (thread_id, taken[0].summary) not in sent:
            yield "unexpected result", f"nobody sent `{taken[0].summary}` on {thread_id}"
    events, forced = grouped(tables.events, "run_id", "task_id", "topic"), _forced(journal)
    for key, task in tables.tasks.items():
        counts = [sum(thread.status == "done" for thread in tables.attempts[key]), len(events[*key, "task_done"])]
        most = 1 + forced[task.run_id]
        least = int(task.status == "done")
        if counts[0] != counts[1] or not least <= counts[0] <= (most if tables.runs[task.run_id].tip else least):
            kind = "duplicate result" if max(counts) > 1 else "lost result"
            yield kind, f"{key} is {task.status}, with {counts[0]} done attempts and {counts[1]} events of that"


def messages(journal, tables):
    """These are sent once each, so one whose reply was lost may be missing."""
    stored = Counter(text for message in tables.messages for text in (message.summary, message.body))
    for call in journal.of("inbox progress", "inbox send"):
        text = call.options.get("summary") or call.options["body"]
        if stored[text] not in ((0, 1) if call.lost else (call.ok,)):
            yield "duplicate message" if stored[text] else "lost message", f"`{text}` is stored {stored[text]} times"


def retries(journal, tables):
    """Each attempt is owed to the one dispatch, a retry that the leader sent, `--max-attempts` or a dead loop."""
    sent = Counter(_task_of(call) for call in journal.of("orch retry") if call.ok or call.lost)
    for call in journal.told("orch retry", "orch dispatch"):
        if (attempt := call.data.get("attempt")) and attempt["thread_id"] not in tables.threads:
            yield "lost attempt", attempt["thread_id"]
    forced = _forced(journal)
    for key, added in _as_added(journal).items():
        rounds = 1 + forced[key[0]]  # a task may start over for each forced retry of another
        allowed = Counter(dispatch=rounds, retry=sent[key], auto_retry=rounds * (added["max_attempts"] - 1))
        if extra := Counter(thread.origin for thread in tables.attempts[key] if thread.origin != "released") - allowed:
            yield "duplicate attempt", f"{key} has {dict(extra)} too many"


def holders(journal, tables):
    claims = Counter(call.data["thread"]["thread_id"] for call in journal.told("inbox claim"))
    claims -= Counter(message.thread_id for message in tables.messages if message.kind == "returned")
    claims |= Counter(event.thread_id for event in tables.events if event.topic == "task_claimed")
    yield from (("two holders", f"{thread} was claimed {times} times") for thread, times in claims.items() if times > 1)
    for call in journal.told("inbox claim", "inbox progress", "inbox ask", *OUTCOMES):
        thread_id, agent = call.options.get("thread") or call.data["thread"]["thread_id"], call.options["agent"]
        if not (thread := tables.threads.get(thread_id)):
            yield "lost attempt", thread_id
        elif thread.claimed_by != agent:
            yield "two holders", f"{agent} was told that it holds {thread_id}, which is {thread.claimed_by}'s"
        elif call.command in ("inbox claim", "inbox progress") and _ended(thread) + 1 < call.began:
            yield "two holders", f"{agent} was told that it holds {thread_id} after that had ended"
    for attempts in tables.attempts.values():
        for first, second in pairwise(attempts):
            if _ended(first) > second.created_at:
                yield "two holders", f"{first.thread_id} and {second.thread_id} were live at once"


def order(journal, tables):
    added, done, approved = _as_added(journal), set(), set()
    for event in tables.events:
        key = (event.run_id, event.task_id)
        if event.topic in ("task_done", "task_skipped"):
            done.add(key)
        elif event.topic == "question_answered":
            question = tables.questions[event.question_id]
            if (question.kind, question.answer) == ("gate", '"approve"'):
                approved.add(key)
        elif event.topic in ("task_dispatched", "task_claimed") and key in added:
            if unmet := [task for task in added[key]["after"] if (event.run_id, task) not in done]:
                yield "ahead of dependency", f"{key} went out before {unmet}"
            if added[key]["gate"] and key not in approved:
                yield "ahead of gate", f"{key} went out unapproved"


def answers(journal, tables):
    given = {call.options["note"]: call for call in journal.of("orch question answer")}
    accepted = Counter(call.options["words"][0] for call in given.values() if call.ok)
    accepted |= Counter(event.question_id for event in tables.events if event.topic == "question_answered")
    yield from (("second answer", f"{question} took {times}") for question, times in accepted.items() if times > 1)
    for note, call in given.items():
        if call.ok and tables.questions[call.options["words"][0]].note != note:
            yield "lost answer", f"`{note}` was accepted, and is not the answer"
    for question in tables.questions.values():
        if question.status != "answered" or (question.kind == "review" and question.note not in given):
            continue
        call = given.get(question.note)
        if not call or call.code == "not_open" or json.loads(question.answer) != call.options["answer"]:
            yield "unexpected answer", f"{question.question_id} has {question.answer}"
        if question.answered_at > (question.deadline_at or question.answered_at):
            yield "unexpected answer", f"{question.question_id} was answered past its deadline"
    for call in journal.told("inbox ask", "inbox wait"):
        heard = call.data["question"]
        if not (question := tables.questions.get(heard["question_id"])):
            yield "lost question", heard["question_id"]
        elif heard["status"] == "answered" and json.dumps(heard["answer"]) != question.answer:
            yield "second answer", f"its asker heard `{heard['answer']}`, and {question.question_id} has another"
    for (thread, prompt), same in grouped(tables.questions.values(), "thread_id", "preview").items():
        if thread and len(same) > 1 and same[0].kind != "review":
            yield "duplicate question", f"`{prompt}` was asked {len(same)} times"


def readers(journal, tables):
    """A reader that waited until `run_ended` saw all up to the run's end, and twice only what could not be marked."""
    events, known = grouped(tables.events, "run_id"), {event.event_id: event for event in tables.events}
    shown, marked, finished = defaultdict(set), defaultdict(set), {}
    for call in journal.of("orch wait"):
        key = (call.options["run"], call.options.get("reader", "leader"))
        if call.code == "run_ended" and call.data["run"]["status"] == "done":
            finished[key] = call.options.get("for_", "task_done,message:leader").split(",")
        for event in call.data["events"] if call.ok else ():
            if event["event_id"] in marked[key]:
                yield "repeated event", f"{key} was shown {event['event_id']} again"
            if event["event_id"] not in known or known[event["event_id"]].summary != event["summary"]:
                yield "lost event", f"{key} was shown {event}, which is not stored"
            shown[key].add(event["event_id"])
            if not (call.killed or journal.in_outage(call.began, call.ended)):
                marked[key].add(event["event_id"])
    for (run, reader), topics in finished.items():
        end = max((event.event_id for event in events[run,] if event.topic == "run_done"), default=0)
        for event in events[run,]:
            stands = event.topic != "task_done" or event.version == tables.tasks[run, event.task_id].version
            due = event.event_id < end and event.topic in topics and stands
            if (due or (event.event_id, reader) == (end, "leader")) and event.event_id not in shown[run, reader]:
                yield "missed event", f"{reader} of {run} never saw {event.topic} {event.event_id}"


def edits(journal, tables):
    """An edit made while its attempt was live is in the task's result, in those built on it, and in the merge."""
    added = _as_added(journal)
    made = {thread for what, thread, at in journal.deeds if what == "edited" and at < _ended(tables.threads[thread])}

    @cache
    def owed(run, task):
        own = {thread.thread_id for thread in tables.attempts[run, task]} & made
        return own.union(*(owed(run, other) for other in added[run, task]["after"]))

    for thread in tables.threads.values():
        if thread.status == "done" and thread.execution_mode == "code" and not tables.runs[thread.run_id].tip:
            files = _files(tables.runs[thread.run_id], thread.result_commit)
            if missing := (owed(thread.run_id, thread.task_id) | {thread.thread_id}) - files:
                yield "lost edit", f"the result of {thread.run_id} {thread.task_id} lacks {sorted(missing)}"
    for thread in (thread for thread in tables.threads.values() if thread.landed_as):
        attempts = {past.thread_id for past in tables.attempts[thread.run_id, thread.task_id] if past.seq <= thread.seq}
        if missing := (attempts & made) - _files(tables.runs[thread.run_id], thread.landed_as):
            yield "lost edit", f"the commit of {thread.run_id} {thread.task_id} lacks {sorted(missing)}"
    for call in journal.told("orch merge"):
        run = tables.runs[call.options["run"]]
        everything = set().union(*(owed(*key) for key in added if key[0] == run.run_id))
        if not run.tip and (missing := everything - _files(run, call.data["branch"])):
            yield "lost edit", f"the merge of {run.run_id} lacks {sorted(missing)}"


def _files(run, commit):
    """An edit is a file that holds its own name."""
    command = ["git", "-C", run.workspace, "grep", "-h", "^thr_", str(commit), "--"]
    return set(subprocess.run(command, capture_output=True, text=True).stdout.split())


def _forced(journal):
    """For each run, how many forced retries were sent."""
    return Counter(call.options["run"] for call in journal.of("orch retry") if call.options.get("force"))


def _as_added(journal):
    return {_task_of(call): call.options for call in journal.of("orch task add")}


def _task_of(call):
    return call.options["run"], call.options["task"]


def _ended(thread):
    return thread.finished_at or float("inf")
