"""A plan, checked. Every fault is found in one pass, each with its task and key."""

import hashlib
import os
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from orch_inbox import options, text
from orch_inbox.core import specs
from orch_inbox.core.graphs import cycle_error, find_cycle
from orch_inbox.core.specs import RunSpec, TaskSpec
from orch_inbox.errors import OrchError, did_you_mean, invalid
from orch_inbox.options import Option
from orch_inbox.parameters import Parameter, parameters_of
from orch_inbox.plans import files
from orch_inbox.plans.variables import Variables
from orch_inbox.typing_lite import Data

MAX_TASKS = 100_000
MAX_IN_PHASES = 1000  # each brief looks at them all
MAX_FAULTS = 100
_MAX_COMPARISONS = 200_000  # for suggestions: a plan with a fault in every task must still be refused quickly


def _keys(**declared: Option) -> dict[str, Parameter]:
    return {name: Parameter(name, option, required=False) for name, option in declared.items()}


RUN_KEYS = _keys(
    goal=Option("TEXT", "What the whole run is for."),
    context=Option("TEXT", "Put in front of every task's body."),
    opening=Option("TEXT", "The first lines of every brief."),
    excerpt=Option("PATH", "A file of the workspace, whose start every brief quotes.", options.word),
    phases=Option(
        "NAME",
        "The phases in order. A brief says which is its task's, and how the others ended.",
        options.name,
        many=True,
    ),
    base=Option("REF", "The commit that code tasks start from.", options.word),
    remote=Option("NAME", "The git remote that carries results between machines.", options.git_remote),
    setup=Option("COMMAND", "Runs first in each new worktree.", options.word),
    checks=Option("COMMAND", "Every code task and the merged result must pass it.", options.word, many=True),
    land=options.switch("A task is done only once its work has landed on the result branch."),
    review=Option("WHO", "Who must approve each result: human, leader or a role.", options.reviewer),
    check_timeout=Option("DURATION", "Stop and fail a check or set-up that takes longer.", options.duration),
    max_cost=Option("DOLLARS", "Pause at this cost, and ask a person for as much again.", options.dollars),
    max_tokens=Option("N", "The same for tokens, cached ones included.", options.whole_number(1, 2**53)),
)
_SPEC_KEYS = {parameter.name: parameter for parameter in parameters_of(TaskSpec)}
DEFAULT_KEYS = {name: parameter for name, parameter in _SPEC_KEYS.items() if name != "after"}
_FILE_KEYS = {f"{name}_file": name for name, parameter in _SPEC_KEYS.items() if parameter.twin}
TASK_KEYS = (
    _keys(id=Option("TASK", "The task's name.", options.name))
    | _SPEC_KEYS
    | _keys(
        **{
            key: Option("FILE", f"`{name}` from a file, relative to the plan.", options.word)
            for key, name in _FILE_KEYS.items()
        }
    )
)


class Plan(NamedTuple):
    run: RunSpec
    tasks: dict[str, TaskSpec]


def load(
    path: str, given: Mapping[str, str], provided: Mapping[str, str] | None = None, *, lands: bool = False
) -> Plan:
    """`given` variables are the user's, and must be of use; `provided` ones are on offer."""
    content = files.read(path)
    checker = _Checker(path, lands)
    plan = checker.plan(files.parse(content, path), given, provided or {})
    if checker.faults:
        first, count = checker.faults[0], len(checker.faults)
        message = f"{path}: {first}" + (f" (and {count - 1} more faults)" if count > 1 else "")
        raise invalid(message, "Nothing was created.", faults=checker.faults[:MAX_FAULTS], count=count)
    if checker.cycle:
        raise cycle_error(checker.cycle)
    plan.run["plan"] = hashlib.sha256(repr((content, sorted(given.items()), checker.included)).encode()).hexdigest()
    return plan


class _Checker:
    def __init__(self, path: str, lands: bool) -> None:
        self._lands = lands
        self._folder = os.path.dirname(path)
        self._variables = Variables({})
        self._common: Data = {}
        self._room = files.MAX_BYTES
        self._comparisons_left = _MAX_COMPARISONS
        self.included: list[str] = []
        self.faults: list[str] = []
        self.cycle: list[str] | None = None

    def plan(self, document: Any, given: Mapping[str, str], provided: Mapping[str, str]) -> Plan:
        if not isinstance(document, dict):
            raise invalid("a plan is an object with a list of `tasks`")
        document.pop("$schema", None)
        listed, declared = document.pop("tasks", None), document.pop("vars", {})
        if not isinstance(listed, list) or not listed:
            self._fault("tasks", "a plan needs a list of at least one task")
            listed = []
        if len(listed) > MAX_TASKS:
            raise OrchError("too_large", f"the plan has {len(listed):,} tasks, and the limit is {MAX_TASKS:,}")
        if not isinstance(declared, dict) or not all(
            isinstance(value, str | int | float) for value in declared.values()
        ):
            self._fault("vars", "it must map names to text")
            declared = {}
        defaults = {name: value if isinstance(value, str) else str(value).lower() for name, value in declared.items()}
        self._variables = Variables({**defaults, **provided, **given})
        if isinstance(common := document.pop("defaults", {}), dict):
            self._common = self._values(common, DEFAULT_KEYS, "defaults, ")
        else:
            self._fault("defaults", "it must be a table of a task's keys")
        run = self._values(document, RUN_KEYS, "", also=("vars", "defaults", "tasks"))
        self._lands = self._lands or run.get("land", False)
        tasks: dict[str, TaskSpec] = {}
        for number, entry in enumerate(listed, 1):
            self._add_task(tasks, entry, number)
        self._check_order(tasks)
        if sum(bool(spec.get("phase")) for spec in tasks.values()) > MAX_IN_PHASES:
            raise OrchError("too_large", f"at most {MAX_IN_PHASES:,} tasks of a plan can have a phase")
        for name in given.keys() - declared.keys() - self._variables.used:
            self._fault("--var", f"the plan has no variable {name!r}.{did_you_mean(name, tuple(declared))}")
        return Plan({key: value for key, value in run.items() if value}, tasks)  # type: ignore[arg-type]

    def _add_task(self, tasks: dict[str, TaskSpec], entry: Any, number: int) -> None:
        if not isinstance(entry, dict):
            self._fault(f"task #{number}", "it must be a table of keys")
            return
        where = f"task {text.clip(entry['id'], 80) if isinstance(entry.get('id'), str) else f'#{number}'}, "
        values = self._values(entry, TASK_KEYS, where)
        for key in values.keys() & _FILE_KEYS.keys():
            self._include(values, key, where)
        task_id = values.pop("id", None)
        given: TaskSpec = {"dispatch": True, **self._common, **values}  # type: ignore[typeddict-item]
        spec = specs.normal(specs.with_default_mode(given, lands=self._lands))
        if fault := specs.contradiction(spec):
            self._fault(where + "recovery", fault)
        if "id" not in entry or task_id in tasks:
            self._fault(where + "id", "another task has it too" if task_id else "it is required")
        elif task_id:
            tasks[task_id] = spec

    def _values(self, table: Data, keys: Mapping[str, Parameter], where: str, also: tuple[str, ...] = ()) -> Data:
        values = {}
        for key, value in table.items():
            if key not in keys:
                self._fault(where + text.clip(key, 80), f"there is no such key.{self._nearest(key, (*keys, *also))}")
            elif value is not None or key == "id":
                try:
                    values[key] = self._value(keys[key], value)
                except OrchError as error:
                    if error.code == "too_large":
                        raise OrchError(error.code, f"{where}{key}: {error.message}") from None
                    self._fault(where + key, error.message)
        return values

    def _value(self, parameter: Parameter, value: Any) -> Any:
        texts = [self._variables.fill(each) for each in parameter.texts(value)]
        # A dense graph is mostly these, and matching a task's id is all the checking that they need.
        return texts if parameter.name == "after" else parameter.parse(texts)

    def _include(self, values: Data, key: str, where: str) -> None:
        try:
            if _FILE_KEYS[key] in values:
                raise invalid(f"give it or `{_FILE_KEYS[key]}`, not both")
            self.included.append(content := text.read_file(os.path.join(self._folder or ".", values.pop(key))))
            values[_FILE_KEYS[key]] = content
        except OrchError as error:
            self._fault(where + key, error.message)
            return
        self._room -= len(content)
        if self._room < 0:
            raise OrchError("too_large", f"the plan's files hold more than {files.MAX_BYTES // text.MIB} MiB")

    def _check_order(self, tasks: dict[str, TaskSpec]) -> None:
        earlier: set[str] = set()
        looks_ahead = False
        for task_id, spec in tasks.items():
            if not earlier.issuperset(after := spec.get("after", ())):
                looks_ahead = True
                for name in after:
                    if name not in tasks:
                        nearest = self._nearest(name, tasks)
                        self._fault(f"task {task_id}, after", f"there is no task {text.clip(name, 80)!r}.{nearest}")
            earlier.add(task_id)
        if looks_ahead:  # tasks that only name earlier ones cannot form a cycle
            self.cycle = find_cycle({task_id: spec.get("after", ()) for task_id, spec in tasks.items()})
            if self.cycle and self.faults:
                self._fault(f"task {self.cycle[0]}, after", cycle_error(self.cycle).message)

    def _nearest(self, word: str, choices: Collection[str]) -> str:
        self._comparisons_left -= len(choices)
        return did_you_mean(text.clip(word, 80), tuple(choices)) if self._comparisons_left >= 0 else ""

    def _fault(self, where: str, message: str) -> None:
        self.faults.append(f"{where}: {message}".encode(errors="replace").decode())
