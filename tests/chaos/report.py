"""What a trial did and found, in words."""

from collections import Counter

from chaos.journal import AFTER_REPLY, ELSEWHERE, IN_TRANSACTION, REPLY_HELD
from chaos.tables import grouped

_SHOWN_OF_A_KIND = 3


def describe(settings, outcome, seconds):
    calls, tables = outcome.journal.calls, outcome.tables
    kills, outages = Counter(call.killed for call in calls if call.killed), outcome.journal.outages
    loops = sum(bool(call.killed) for call in outcome.journal.of("inbox work"))
    landers = sum(call.was_landing for call in calls)
    meddling = [call for call in outcome.journal.told("orch cancel", "orch task skip", "orch retry") if _meddles(call)]
    attempts, questions = tables.threads.values(), tables.questions.values()
    engine = "PostgreSQL" if settings.postgres else "SQLite"
    lines = [
        f"{engine}, seed {settings.seed}: {len(calls):,} calls in {seconds:.0f} s",
        f"kills: {kills.total():,} ({loops:,} of loops, {landers:,} of landers)",
        *(
            f"  {where}: {kills[where]:,} ({kills[where] / max(1, kills.total()):.0%})"
            for where in (IN_TRANSACTION, REPLY_HELD, AFTER_REPLY, ELSEWHERE)
        ),
        f"stops: {sum(call.stopped for call in calls):,}",
        f"outages: {_tally(kind for kind, _, _ in outages)} (the disk by {outcome.disk});"
        f" {sum(call.code == 'storage' for call in calls):,} calls failed with `storage`",
        f"runs: {_tally(run.status for run in tables.runs.values())}",
        f"tasks: {_tally(task.execution_mode for task in tables.tasks.values())}",
        f"attempts by origin: {_tally(thread.origin for thread in attempts)}",
        f"attempts by end: {_tally(thread.reason or thread.status for thread in attempts)}",
        f"landings: {_tally(f'{landing.kind} {landing.status}' for landing in tables.landings)};"
        f" {sum(event.topic == 'task_returned' for event in tables.events):,} times sent back",
        f"meddling: {_tally(call.command + ' --force' * bool(call.options.get('force')) for call in meddling)}",
        f"late results: {len(grouped(tables.messages, 'kind')['late_result',]):,}",
        f"questions: {_tally(f'{question.kind} {question.status}' for question in questions)};"
        f" {sum(call.code == 'not_open' for call in calls):,} later answers refused",
        f"events: {len(tables.events):,}",
    ]
    if not outcome.problems:
        return "\n".join([*lines, "PASSED: nothing lost, nothing done twice, every run finished, database sound"])
    seen = Counter()
    for kind, detail in outcome.problems:
        seen[kind] += 1
        lines += [f"problem: {kind}: {detail}"] * (seen[kind] <= _SHOWN_OF_A_KIND)
    return "\n".join([*lines, f"FAILED: {_tally(seen.elements())}. The evidence is in {outcome.scratch}"])


def _meddles(call):
    return call.command != "orch retry" or call.options.get("force")


def _tally(things):
    return ", ".join(f"{count:,} {thing}" for thing, count in Counter(things).most_common()) or "none"
