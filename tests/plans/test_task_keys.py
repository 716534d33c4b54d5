"""The keys of a plan that shape how its tasks end: `team`, `confirmation` and `excerpt`."""

import json
import os

import pytest

MEMBER = {"team": "t", "on_failure": "skip"}


def create(team, folder, tasks, **more):
    (folder / "plan.json").write_text(json.dumps({"tasks": tasks, **more}))
    team("orch run create --run p --plan plan.json")


def states(team):
    return {task["task_id"]: task["status"] for task in team("orch status --run p")["tasks"]}


def test_a_team_that_all_failed_goes_again_in_turn_and_nobody_is_said_to_have_forced_it(team, folder):
    create(team, folder, [{"id": "a", **MEMBER}, {"id": "b", **MEMBER}, {"id": "sum", "after": ["a", "b"]}])
    for thread in [team.claim(), team.claim()]:
        team.fail(thread)
    assert states(team) == {"a": "dispatched", "b": "waiting", "sum": "waiting"}
    assert "retry_forced" not in json.dumps(team("orch audit"))


def test_but_not_once_a_task_that_depends_on_one_of_them_has_started(team, folder):
    create(team, folder, [{"id": "a", **MEMBER}, {"id": "b", **MEMBER}, {"id": "next", "after": ["a"]}])
    first, second = team.claim(), team.claim()
    team.fail(first)
    team.done(team.claim())
    team.fail(second)
    assert states(team) == {"a": "skipped", "b": "skipped", "next": "done"}


@pytest.mark.parametrize(("answer", "counts"), [("Ship it!", True), ("`SHIP IT`", True), ("do not ship it", False)])
def test_a_confirmation_counts_however_it_is_punctuated(team, folder, answer, counts):
    create(team, folder, [{"id": "a", "confirmation": "ship it"}])
    on = f"--agent w --thread {team.claim()}"
    question = team(f"inbox ask {on} --to human --prompt Ready?")["question"]["question_id"]
    team(f"orch question answer {question} --confirm --answer", answer)
    team(f"inbox wait {on} --timeout 0")
    assert team.call(f"inbox done {on} --summary ok")[0]["ok"] == counts


def test_an_excerpt_that_is_a_pipe_does_not_hang_the_claim(team, folder):
    os.mkfifo(folder / "notes")
    create(team, folder, [{"id": "a"}], excerpt="notes")
    assert "begins" not in team("inbox claim --agent w")["brief"]
