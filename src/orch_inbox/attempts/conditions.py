"""What a task demands before it is done: a person's word, outputs that exist, and checks that pass."""

import os

from orch_inbox.attempts import children
from orch_inbox.core import forms
from orch_inbox.core.records import Question, Run, Thread
from orch_inbox.core.tables import questions, runs, tasks
from orch_inbox.errors import SentBack
from orch_inbox.processes.spawn import describe_exit
from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import TYPE_CHECKING, Sequence

if TYPE_CHECKING:
    from orch_inbox.attempts.account import Account


def require_all(ctx: Context, thread: Thread) -> None:
    for command in require_met(ctx, thread):
        require_success(ctx, thread, command)


def require_met(ctx: Context, thread: Thread) -> Sequence[str]:
    """Look at all but the checks, and return those."""
    with ctx.read() as tx:
        folder, spec = thread.place(tx.get(Run, thread.run_id)), tasks.spec(tx, thread.task)
        checks = runs.checks_for(tx, thread, spec)
        if word := spec.get("confirmation"):
            asked = [question for question in questions.of_task(tx, thread.task) if question.audience == "human"]
            if not any(forms.says(words, word) for question in asked for words in _answers_in(question)):
                raise refusal(f"the person has not answered `{word}` to a question of this task")
    if not os.path.isdir(folder):
        raise refusal(f"the folder {folder} is gone")
    if missing := [path for path in spec.get("outputs", ()) if not os.path.exists(os.path.join(folder, path))]:
        raise refusal(f"{', '.join(missing)} must exist in {folder}", missing=missing)
    return checks


def _answers_in(question: Question) -> list[str]:
    """The text that was given, or the id and the label of each option that was chosen."""
    answer = question.chosen() or []
    given = [answer] if isinstance(answer, str) else answer
    return [*given, *(option["label"] for option in question.asked()["options"] if option["id"] in given)]


def require_success(ctx: Context, thread: Thread, command: str, what: str = "the check") -> None:
    status, output = children.run_shell(ctx, thread, command)
    if status:
        raise refusal(f"{what} `{command}` {describe_exit(status)}", check=command, exit_code=status, output=output)


def set_up_again(ctx: Context, account: "Account") -> None:
    with ctx.read() as tx:
        command = runs.spec(tx, account.run.run_id).get("setup")
    if command:
        account.before_a_command()
        try:
            require_success(ctx, account.thread, command, "the set-up command")
            account.notes.set_up_due = False
        finally:
            account.look_again()
            account.after_a_command(set_up=True)


def refusal(cause: str, **details: object) -> SentBack:
    hint = "The thread is still yours: put that right and run `done` again, or `fail`."
    return SentBack("check_failed", cause, hint, **details)
