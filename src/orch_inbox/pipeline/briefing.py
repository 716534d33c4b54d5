"""The block that opens every brief of a pipeline."""

from orch_inbox.core.records import Run, Thread
from orch_inbox.core.txn import Txn
from orch_inbox.pipeline import phases

_SPEC_START = 600


def opening(tx: Txn, run: Run, thread: Thread) -> str:
    state, phase = phases.state(tx, run), phases.phase_of(thread.task_id)
    lines = [
        f"# Project: {state['projectName']} (slug `{state['projectSlug']}`)",
        f"- Workspace: `{run.workspace}`. Paths below are inside it.",
    ]
    if phase == phases.INTERVIEW:
        return "\n".join(
            [*lines, f"- This is the interview, before phase 1 of 7. It writes the spec, `{state['specPath']}`."]
        )
    over = [f"{name} ({each['status']})" for name, each in state["phases"].items() if each["completedAt"]]
    if phase in phases.PHASES:
        lines.append(f"- This is phase {phases.PHASES.index(phase) + 1} of 7: {phase}.")
    lines += [
        f"- Phases finished so far: {', '.join(over) or 'none'}.",
        "- Decide alone and ask nothing: if something is unclear, choose, and say so in your report.",
        f"- The spec is `{state['specPath']}`. It begins:",
    ]
    return "\n".join([*lines, "", *(f"> {line}" for line in _start_of(state["specPath"]).splitlines())])


def _start_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_SPEC_START)
    except OSError as error:
        return f"(It cannot be read: {error.strerror}.)"
