"""Adding, changing and showing tasks."""

from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import Confirm, RunId, TaskId
from orch_inbox.core import specs
from orch_inbox.core.entities import messages, questions, runs, tasks, threads
from orch_inbox.core.lifecycle import planning
from orch_inbox.core.specs import TaskSpec
from orch_inbox.options import Option
from orch_inbox.typing_lite import Annotated, Data, Sequence, Unpack

Clear = Annotated[
    Sequence[str], Option("KEY", "Unset this, as in --clear after.", choices=tuple(TaskSpec.__annotations__), many=True)
]


def add(ctx: Context, *, run: RunId, task: TaskId, **spec: Unpack[TaskSpec]) -> Data:
    """Add a task to a run.

    $ orch task add --run blog --task edit --body "Tighten the draft" --after draft --to editor --dispatch
    """
    allow_mode(ctx, run, spec.get("execution_mode"))
    with ctx.write() as tx:
        return {"task": planning.add(tx, runs.require(tx, run), task, specs.normal(spec)).view()}


def edit(
    ctx: Context, *, run: RunId, task: TaskId, clear: Clear = (), confirm: Confirm = False, **spec: Unpack[TaskSpec]
) -> Data:
    """Change a task that has no live attempt. What you give replaces what it had; the rest stays.

    $ orch task edit --run blog --task draft --priority 5
    """
    allow_mode(ctx, run, spec.get("execution_mode"))
    with ctx.write() as tx:
        found = runs.require(tx, run)
        edited = tasks.require(tx, found.run_id, task)
        planning.edit(tx, found, edited, spec, clear, confirmed=confirm)
        return {"task": edited.view()}


def show(ctx: Context, *, run: RunId, task: TaskId) -> Data:
    """Show a task whole: what it asks, and each attempt with its messages and result.

    $ orch task show --run blog --task draft
    """
    with ctx.read() as tx:
        found = tasks.require(tx, runs.require(tx, run).run_id, task)
        spec: Data = dict(tasks.spec(tx, found.id))
        if "time_limit" in spec:
            spec["time_limit"] /= 1000
        attempts = []
        for thread in threads.of_task(tx, found.id):
            said = [message.view() for message in messages.of_thread(tx, thread.thread_id)]
            whole = [{"summary": message["summary"]} for message in said if message["kind"] == "result"]
            place = {"workspace": {"path": thread.folder, "branch": thread.branch}} if thread.folder else {}
            attempts.append(thread.view() | next(iter(whole), {}) | place | {"messages": said})
        view: Data = {"body": None, "after": []} | found.view() | spec | {"execution_mode": found.execution_mode}
        if (
            found.status in ("done", "failed")
            and attempts
            and found.summary == threads.of_task(tx, found.id)[-1].summary
        ):
            view["summary"] = attempts[-1]["summary"]
        return {"task": view, "attempts": attempts, "questions": [q.view() for q in questions.of_task(tx, found.id)]}


def allow_mode(ctx: Context, run_id: str, mode: str | None) -> None:
    if mode == "code":
        from orch_inbox.commands import folders

        folders.require_repository(ctx, run_id)
