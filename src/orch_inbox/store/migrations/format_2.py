"""What format 1 left to be inferred, written down."""

import json
import os
from graphlib import TopologicalSorter

from orch_inbox.store.base import Store
from orch_inbox.typing_lite import Data

_PHASES = ["plan", "architect", "implement", "review", "e2e", "doc", "deploy"]


def rewrite_rows(store: Store) -> None:
    _measure_depths(store)
    for run in store.query("SELECT run_id, pipeline FROM runs WHERE pipeline IS NOT NULL"):
        _spell_out_pipeline(store, run["run_id"], json.loads(run["pipeline"]))
    _find_home(store)


def _measure_depths(store: Store) -> None:
    needs: dict[int, list[int]] = {}
    for row in store.query("SELECT task, needs FROM dependencies"):
        needs.setdefault(row["task"], []).append(row["needs"])
    depths: dict[int, int] = {}
    for task in TopologicalSorter(needs).static_order():
        depths[task] = 1 + max((depths[other] for other in needs.get(task, ())), default=0)
    store.change("UPDATE tasks SET depth = ? WHERE id = ?", [(depths[task], task) for task in needs])


def _spell_out_pipeline(store: Store, run_id: str, settings: Data) -> None:
    """Give a pipeline the plan keys that its code and its tasks' ids stood for."""
    if fell_back := settings.pop("fell_back", False):
        settings["review"] = "parallel"
    store.change("UPDATE runs SET pipeline = ? WHERE run_id = ?", [(json.dumps(settings), run_id)])
    opening = f"# Project: {settings['name']} (slug `{settings['slug']}`)"
    _add_keys(store, "run_specs", "run_id", run_id, opening=opening, phases=_PHASES, excerpt="artifacts/spec.md")
    for task in store.query("SELECT id, task_id FROM tasks WHERE run_id = ?", (run_id,)):
        phase, _, part = task["task_id"].partition("-")
        keys: Data = {"phase": phase} if phase in ("interview", *_PHASES) else {}
        if phase != "interview":
            keys["decide_alone"] = True
        elif not part:
            keys["confirmation"] = "confirmed"
        if phase == "review" and part:
            keys["team"] = "reviewers"
        _add_keys(store, "task_specs", "task", task["id"], **keys)
        columns = (keys.get("phase"), keys.get("team"), int(fell_back and "team" in keys), task["id"])
        store.change("UPDATE tasks SET phase = ?, team = ?, in_turn = ? WHERE id = ?", [columns])


def _add_keys(store: Store, table: str, key: str, value: object, **keys: object) -> None:
    [row] = store.query(f"SELECT spec FROM {table} WHERE {key} = ?", (value,))
    store.change(f"UPDATE {table} SET spec = ? WHERE {key} = ?", [(json.dumps(json.loads(row["spec"]) | keys), value)])


def _find_home(store: Store) -> None:
    """Work out where the project was, in case it was moved or copied before this upgrade."""
    latest = store.query("SELECT folder FROM threads WHERE folder LIKE '%/.orch/worktrees/%' ORDER BY seq DESC LIMIT 1")
    projects = [thread["folder"].rpartition("/.orch/worktrees/")[0] for thread in latest]
    for run in store.query("SELECT workspace, pipeline, spec FROM runs NATURAL JOIN run_specs ORDER BY seq DESC"):
        project = os.path.dirname(run["workspace"]) if run["pipeline"] else run["workspace"]
        had_a_database = not os.path.exists(project) or os.path.exists(f"{project}/.orch/coord.db")
        if had_a_database and "workspace" not in json.loads(run["spec"]):
            projects.append(project)
    store.change("INSERT INTO home (file, project) VALUES (?, ?)", [(f"{p}/.orch/coord.db", p) for p in projects[:1]])
