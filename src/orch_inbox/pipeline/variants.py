"""Fitting the plan to one start: with or without the interview, and with the reviews side by side or in turn."""

from itertools import pairwise

from orch_inbox.core import graphs, specs
from orch_inbox.errors import invalid
from orch_inbox.pipeline import CONFIRMED, INTERVIEW, PHASES, SPEC
from orch_inbox.pipeline.sources import Source
from orch_inbox.pipeline.state import Review
from orch_inbox.plans.plan import Plan


def fit(plan: Plan, source: Source, review: Review) -> None:
    if not plan.run.get("phases"):
        _name_phases(plan, source)
    interview = [task_id for task_id, spec in plan.tasks.items() if spec.get("phase") == INTERVIEW]
    if source.spec is not None:
        for task_id in interview:
            del plan.tasks[task_id]
    elif not interview:
        raise invalid(
            f"the plan has no task in the phase `{INTERVIEW}` to turn an idea into a spec", "Give --spec instead."
        )
    elif not any(plan.tasks[task_id].get("confirmation") for task_id in interview):
        plan.tasks[interview[0]]["confirmation"] = CONFIRMED  # no plan may build what the person has not agreed to

    depths = graphs.depths({task_id: spec.get("after", ()) for task_id, spec in plan.tasks.items()})
    team = sorted((task_id for task_id, spec in plan.tasks.items() if spec.get("team")), key=depths.__getitem__)
    before = {later: earlier for earlier, later in pairwise(team)} if review == "sequential" else {}
    for task_id, spec in plan.tasks.items():
        spec["after"] = [name for name in (*spec.get("after", ()), before.get(task_id)) if name and name in plan.tasks]
        plan.tasks[task_id] = specs.normal(spec)


def _name_phases(plan: Plan, source: Source) -> None:
    """Fill in a plan that names no phases, from its tasks' ids: `review-speed` is one of the review's team."""
    plan.run.update(
        {"phases": list(PHASES), "excerpt": SPEC, "opening": f"# Project: {source.name} (slug `{source.slug}`)"}
    )
    for task_id, spec in plan.tasks.items():
        phase, _, part = task_id.partition("-")
        if phase in (INTERVIEW, *PHASES):
            spec.setdefault("phase", phase)
        if phase == "review" and part:
            spec.setdefault("team", "reviewers")
        spec.setdefault("decide_alone", phase != INTERVIEW)
