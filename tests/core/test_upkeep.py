"""Whatever goes wrong in what falls due, every other run goes on, and the one that it hit says why."""

import pytest

from orch_inbox.core.rules import answers, failure, progress, upkeep
from orch_inbox.core.tables import events, runs, tasks
from orch_inbox.errors import OrchError


def broken_sql(tx):
    tx.rows("SELECT no_such_column FROM tasks")


def bug(tx):
    raise KeyError("planted")


def refusal(tx):
    raise OrchError("cycle", "planted")


def stale(team):
    team.start("a")


def replaced(team):
    team.start("a", "--max-attempts 2")
    team.passes("31m")
    team.status()


def over_time(team):
    team.start("a", "--time-limit 1m")


def expired(team):
    team.add("a", "--gate Go? --dispatch")


PIECES = [
    (stale, upkeep, "_mark_stale", "stale"),
    (stale, tasks, "move", "stale"),
    (stale, runs, "recount", "stale"),
    (stale, events, "write", "stale"),
    (replaced, progress, "open_attempts", "dispatched"),
    (over_time, failure, "fail_attempt", "failed"),
    (expired, answers, "expire", "parked"),
]


def plant(monkeypatch, module, name, fault):
    """It strikes only run `r`, and only after the real function has done its writing."""
    real = getattr(module, name)

    def planted(tx, *args, **more):
        outcome = real(tx, *args, **more)
        if tx.via == "clock" and any(event.run_id == "r" for event in tx.events):
            fault(tx)
        return outcome

    monkeypatch.setattr(module, name, planted)


@pytest.mark.parametrize("fault", [bug, refusal, broken_sql])
@pytest.mark.parametrize(("arrange", "module", "name", "due"), PIECES, ids=[piece[2] for piece in PIECES])
def test_a_fault_in_one_piece_is_set_aside(team, monkeypatch, arrange, module, name, due, fault):
    arrange(team)
    team("orch run create --run other")
    for task in "xy":
        team(f"orch task add --run other --task {task} --dispatch")
    team.claim("v", "--run other")
    before = (team.states(), team.events())

    with monkeypatch.context() as patch:
        plant(patch, module, name, fault)
        team.passes("2d")
        team.done(team.claim("v", "--run other"), agent="v")
        other = team("orch status --run other")
        assert [task["status"] for task in other["tasks"]] == ["stale", "done"]
        assert "upkeep" not in [item["kind"] for item in other["attention"]]
        assert (team.states(), team.events()) == before
        item = team.refused("needs_leader", "orch wait --run r --for run_done --timeout 0")["details"]["attention"][0]
        assert (item["kind"], item["task_id"]) == ("upkeep", "a")
        assert "planted" in item["summary"] or "no_such_column" in item["summary"]
        assert "run r failed" in team("orch doctor")["warnings"][0]

    team.passes("1m")
    assert team.states() == {"a": due}
    assert "upkeep" not in [item["kind"] for item in team.status()["attention"]]


@pytest.mark.parametrize(("arrange", "module", "name"), [PIECES[0][:3], PIECES[-1][:3]], ids=["thread", "question"])
def test_the_suggested_command_gets_past_a_fault_that_stays(team, monkeypatch, arrange, module, name):
    arrange(team)
    plant(monkeypatch, module, name, bug)
    team.passes("2d")
    team(team.status()["attention"][0]["command"])
    assert team.status()["attention"] == []


def test_a_recovery_command_that_breaks_the_product_fails_only_its_own_attempt(team, monkeypatch):
    team.start("a", "--time-limit 1m --recovery-command true")
    team.passes("2m")
    monkeypatch.setattr("orch_inbox.attempts.children.run_shell", lambda *args: bug(None))
    assert ("task_failed", "a") in team.wait()
    assert "planted" in team.task("a")["summary"]


def test_a_fault_in_the_pipelines_files_stops_no_change(team, monkeypatch):
    team("orch pipeline start --run p --preset react-graphs")
    monkeypatch.setattr("orch_inbox.pipeline.state_files.refresh", lambda *args: bug(None))
    assert team("inbox claim --agent planner")["thread"]["task_id"] == "plan"
