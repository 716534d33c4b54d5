"""`orch plan`"""

from orch_inbox.runtime.context import Context
from orch_inbox.typing_lite import Data, TypedDict


class Schema(TypedDict):
    schema: Data


def schema(ctx: Context) -> Schema:
    """Print the JSON Schema of a plan, for editors.

    $ orch plan schema
    """
    from orch_inbox.plans import plan

    def table(properties: Data, *required: str) -> Data:
        return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}

    task = table({key: parameter.schema() for key, parameter in plan.TASK_KEYS.items()}, "id")
    task["properties"]["dispatch"]["default"] = True
    top = {
        "$schema": {"type": "string"},
        **{key: parameter.schema() for key, parameter in plan.RUN_KEYS.items()},
        "defaults": table({key: parameter.schema() for key, parameter in plan.DEFAULT_KEYS.items()}),
        "vars": {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}},
        "tasks": {"type": "array", "items": task, "minItems": 1, "maxItems": plan.MAX_TASKS},
    }
    about = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "An orch plan"}
    return {"schema": about | table(top, "tasks")}
