"""Runs from plan files."""

import gc

from orch_inbox.commands import folders, paging
from orch_inbox.commands.context import Context
from orch_inbox.commands.leader.runs import base_commit_of
from orch_inbox.core import graphs
from orch_inbox.core.entities import runs
from orch_inbox.core.lifecycle import planning
from orch_inbox.core.records import Run
from orch_inbox.core.specs import RunSpec
from orch_inbox.plans import plan as plans
from orch_inbox.typing_lite import Data, Mapping


def create_from_file(
    ctx: Context, run_id: str, given: RunSpec, folder: str, path: str, variables: Mapping[str, str], *, dry_run: bool
) -> Data:
    gc.disable()  # a large plan is millions of objects, none of them garbage
    try:
        plan = plans.load(path, variables)
        plan.run.update(given)
        if dry_run:
            _base_commit(plan, folder)
            return _order(plan)
        return {"run": create(ctx, run_id, plan, folder).view(), "count": len(plan.tasks)}
    finally:
        gc.enable()


def create(ctx: Context, run_id: str, plan: plans.Plan, folder: str, pipeline: str | None = None) -> Run:
    base_commit = _base_commit(plan, folder)
    ctx.open(create=True)
    if base_commit and _has_code(plan):
        folders.share_base(folder, plan.run, run_id, base_commit)
    with ctx.write() as tx:
        if not (run := runs.already_created(tx, run_id, plan.run)):
            run = runs.create(tx, run_id, plan.run, folder, base_commit)
            tx.update(run, has_code=int(_has_code(plan)), pipeline=pipeline)
            planning.add_all(tx, run, plan.tasks)
    return run


def _has_code(plan: plans.Plan) -> bool:
    return any(spec.get("execution_mode") == "code" for spec in plan.tasks.values())


def _base_commit(plan: plans.Plan, folder: str) -> str | None:
    commit = base_commit_of(folder, plan.run.get("base"))
    if not commit and _has_code(plan):
        return folders.head_for_code(folder)
    return commit


def _order(plan: plans.Plan) -> Data:
    stage = graphs.stages({task_id: spec.get("after", ()) for task_id, spec in plan.tasks.items()})
    first = sorted(plan.tasks, key=stage.__getitem__)[: paging.to_read(paging.ROWS)]
    rows = [
        (
            None,
            {
                "task_id": name,
                "stage": stage[name],
                "after": list(plan.tasks[name].get("after", ()))[: paging.ROWS],
                "assigned_to": plan.tasks[name].get("to"),
            },
        )
        for name in first
    ]
    return paging.page(
        "tasks",
        rows,
        paging.ROWS,
        None,
        dry_run=True,
        goal=plan.run.get("goal", ""),
        count=len(plan.tasks),
        stages=max(stage.values()),
    )


def schema(ctx: Context) -> Data:
    """Print the JSON Schema of a plan, for editors.

    $ orch plan schema
    """

    def table(properties: Data, required: str) -> Data:
        return {"type": "object", "properties": properties, "required": [required], "additionalProperties": False}

    task = table({key: parameter.schema() for key, parameter in plans.TASK_KEYS.items()}, "id")
    task["properties"]["dispatch"]["default"] = True
    top = {
        "$schema": {"type": "string"},
        **{key: parameter.schema() for key, parameter in plans.RUN_KEYS.items()},
        "vars": {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}},
        "tasks": {"type": "array", "items": task, "minItems": 1, "maxItems": plans.MAX_TASKS},
    }
    return {
        "schema": {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "An orch plan",
            **table(top, "tasks"),
        }
    }
