"""Order among tasks. A graph maps each task to those that it comes after."""

from orch_inbox.errors import OrchError
from orch_inbox.typing_lite import Mapping, Sequence

Graph = Mapping[str, Sequence[str]]


def depths(graph: Graph) -> dict[str, int]:
    """Each task's depth: 1, or one more than its deepest dependency's. Those on or after a cycle are left out."""
    unmet = {task: sum(other in graph for other in after) for task, after in graph.items()}
    dependents: dict[str, list[str]] = {}
    for task, after in graph.items():
        for other in after:
            dependents.setdefault(other, []).append(task)
    found = {task: 1 for task, count in unmet.items() if not count}
    queue = list(found)
    for task in queue:
        for dependent in dependents.get(task, ()):
            unmet[dependent] -= 1
            if not unmet[dependent]:
                found[dependent] = found[task] + 1
                queue.append(dependent)
    return found


def find_cycle(graph: Graph) -> list[str] | None:
    stuck = graph.keys() - depths(graph).keys()
    if not stuck:
        return None
    path: dict[str, int] = {}
    task = min(stuck)
    while task not in path:
        path[task] = len(path)
        task = next(other for other in graph[task] if other in stuck)
    return [*list(path)[path[task] :], task]


def cycle_error(cycle: list[str]) -> OrchError:
    shown = cycle if len(cycle) <= 20 else [*cycle[:10], "…", *cycle[-9:]]
    return OrchError("cycle", f"these tasks would wait for each other: {' -> '.join(shown)}", cycle=shown)
