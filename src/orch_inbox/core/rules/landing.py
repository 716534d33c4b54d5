"""What the landing queue does to threads and tasks: taking a result in, recording it, and sending it back."""

from orch_inbox import jsontext
from orch_inbox.core.kinds import Stage
from orch_inbox.core.records import Landing, Run, Task, Thread
from orch_inbox.core.reports import returns
from orch_inbox.core.rules import controls, edits, failure, progress, results
from orch_inbox.core.rules.supervision import MAX_OWN_FAULTS
from orch_inbox.core.specs import TaskSpec
from orch_inbox.core.tables import landings, messages, runs, tasks, threads
from orch_inbox.core.tables.queue import RECOVERY_RUNNER
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import ErrorView
from orch_inbox.text import clip

FAILING_TIP = "The tip fails by itself"


def enqueue(tx: Transaction, thread: Thread, *, is_attended: bool) -> None:
    thread.stage = "queued"
    threads.stop_the_clocks(tx, thread)
    if landing := landings.of_thread(tx, thread):
        landing.offered = thread.result_commit
        landings.move(tx, [landing], "waiting")
    else:
        tx.create(
            Landing(
                run_id=thread.run_id,
                kind="result",
                status="waiting",
                task=thread.task,
                task_id=thread.task_id,
                thread_id=thread.thread_id,
                offered=thread.result_commit,
            )
        )
    task = tx.get(Task, thread.task)
    task.summary = clip(thread.submitted()["report"]["summary"])
    tx.save(task)
    tasks.announce(tx, task, "task_queued", task.summary)
    if is_attended:
        landings.expect_a_lander(tx, tx.get(Run, thread.run_id))


def send_back_unreviewed(tx: Transaction, thread: Thread, files: list[str]) -> None:
    """It already conflicts with the tip, so a review would be paid for twice."""
    enqueue(tx, thread, is_attended=False)
    if landing := landings.of_thread(tx, thread):
        landings.move(tx, [landing], "checking")
        send_back(tx, tx.get(Run, thread.run_id), landing, returns.conflict(landing, files).view())


def offer_the_base(tx: Transaction, run: Run, commit: str) -> None:
    """Queue its new commits, unless some are already on their way."""
    waiting = [landing for landing in landings.with_status(tx, run.run_id, *landings.OPEN) if landing.kind == "base"]
    landings.move(tx, [each for each in waiting if each.status == "held" and each.offered != commit], "withdrawn")
    resolving = landings.task_for_the_base(tx, run.run_id)
    if resolving and resolving.status == "dispatched" and resolving.attempt_no == 1 and resolving.starts_from != commit:
        progress.call_off(tx, resolving, "The base has moved on, before anyone began.")
    if all(landing.status == "withdrawn" for landing in waiting) and not landings.task_for_the_base(tx, run.run_id):
        tx.insert([Landing(run_id=run.run_id, kind="base", status="waiting", offered=commit)])


def ask_to_revert(tx: Transaction, task: Task, note: str | None) -> Landing:
    landings.expect_a_lander(tx, tx.get(Run, task.run_id))
    for landing in landings.with_status(tx, task.run_id, *landings.OPEN):
        if (landing.kind, landing.task) == ("revert", task.id):
            return landing
    return tx.create(
        Landing(run_id=task.run_id, kind="revert", status="waiting", task=task.id, task_id=task.task_id, note=note)
    )


def record(tx: Transaction, run: Run) -> None:
    """The ref has moved to the intended tip, so all that was decided has landed."""
    decided = landings.with_status(tx, run.run_id, "decided")
    for landing in decided:
        run.landed += 1
        landing.ordinal = run.landed
    landings.move(tx, decided, "landed")
    if run.intended != run.tip:
        if (run.paused or "").startswith(FAILING_TIP):
            runs.resume(tx, run)
        landings.try_again(tx, run)
    run.tip, run.intended = run.intended, None
    tx.save(run)
    for landing in decided:
        if landing.kind == "base":
            _note_the_base(tx, run, landing.offered)
        elif landing.kind == "revert":
            task = tx.get(Task, landing.task)
            landings.move(tx, landings.on_the_tip(tx, controls.with_dependents(tx, task)), "reverted")
            controls.cancel_with_its_work(tx, task, landing.note)
        else:
            thread, task = tx.get(Thread, landing.thread_id), tx.get(Task, landing.task)
            thread.landed_as = landing.landed_as
            results.record_what_was_held(tx, thread)
            if task.starts_from and not landings.on_the_tip(tx, [task])[1:]:
                _note_the_base(tx, run, task.starts_from)


def give_up_the_intent(tx: Transaction, run: Run) -> None:
    landings.move(tx, landings.with_status(tx, run.run_id, "decided"), "waiting")
    run.intended = None
    tx.save(run)


def _note_the_base(tx: Transaction, run: Run, commit: str | None) -> None:
    run.base_commit = commit
    tx.save(run)
    tx.emit("base_taken_in", run.run_id, f"{run.followed_branch() or 'The base'} at {(commit or '')[:12]}")


def hold(tx: Transaction, run: Run, held: list[Landing], why: ErrorView) -> None:
    """The tip fails by itself, so nobody is blamed. The run is paused once, and may be resumed to mend that."""
    run.stuck = f"{FAILING_TIP}: {why['message']}.\n{why['details']['output'][-700:]}".strip()
    for landing in held:
        if landing.kind == "revert":
            send_back(tx, run, landing, why)
        else:
            landings.move(tx, [landing], "held")
    if run.failing_tip != run.tip and run.status == "active" and not run.paused:
        run.failing_tip = run.tip
        runs.pause(tx, run, run.stuck)
    tx.save(run)


def send_back(tx: Transaction, run: Run, landing: Landing, why: ErrorView) -> None:
    landing.refusal = jsontext.dumps(why)
    if landing.kind == "base" and run.status != "cancelled":
        task = _add_a_task_for_the_base(tx, run, landing, why)
        landing.task, landing.task_id = task.id, task.task_id
    landings.move(tx, [landing], "returned")
    if landing.kind != "result":
        return
    thread = tx.get(Thread, landing.thread_id)
    told = returns.refusal(tx, thread, landing)
    landing.own_faults += not told["details"]["landed_since"]
    tx.save(landing)
    if thread.keeper != "worker" and landing.own_faults >= MAX_OWN_FAULTS:  # a loop would go round for ever
        thread.stage = "working"
        summary = f"It could not land in {MAX_OWN_FAULTS} rounds: {why['message']}\n{why['details'].get('output', '')}"
        failure.fail_attempt(tx, thread, "not_landed", summary.strip())
    else:
        give_back(tx, thread, "updating", f"It could not land: {why['message']}.", returns.in_words(told))


def give_back(
    tx: Transaction, thread: Thread, stage: Stage, summary: str, news: str, *, must_be_read: bool = False
) -> None:
    """Make a thread that was handed in its holder's again, as an answer to a question would."""
    thread.stage = stage
    if thread.holder == RECOVERY_RUNNER:  # a command has no second thoughts
        failure.fail_attempt(tx, thread, "not_landed", news)
        return
    messages.add(tx, thread, "returned", "holder", body=news, must_be_read=must_be_read)
    thread.status, thread.lease_until = "answered", tx.now + thread.lease
    threads.save(tx, thread)
    task = tx.get(Task, thread.task)
    task.summary = clip(summary)
    tx.save(task)
    tasks.announce(tx, task, "task_returned", summary)


def _add_a_task_for_the_base(tx: Transaction, run: Run, landing: Landing, why: ErrorView) -> Task:
    branch = run.followed_branch() or "the base"
    output = "".join(f"\n> {line}" for line in why["details"].get("output", "").splitlines())
    spec: TaskSpec = {
        "title": f"Take in the new commits of {branch}",
        "body": (
            f"The new commits of {branch} are merged into your folder, and they do not go together with the run's work:"
            f" {why['message']}.{output}\n\nPut that right, keeping what both sides intend, and do nothing else."
            f" `git log {(run.base_commit or '')[:12]}..{(landing.offered or '')[:12]}` lists those commits."
        ),
        "execution_mode": "code",
    }
    return edits.add_our_own(tx, run.run_id, tasks.free_name(tx, run.run_id, "take-in-base"), spec, landing.offered)
