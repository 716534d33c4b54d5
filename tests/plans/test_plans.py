"""Plan files, and what happens when their tasks fail."""

import json
import re

import jsonschema
import pytest
import tomli

PLAN = '''goal = "Ship {{feature}}"
context = "House rules."
[vars]
feature = "search"
[[tasks]]
id = "review"
after = ["build"]
[[tasks]]
id = "build"
body = """Build {{ feature }},
with style={{ color: 1 }} and \\\\{{kept}}."""
to = "implementer"
time_limit = "15m"
max_attempts = 1
'''
CREATE = "orch run create --run p --plan"


def write(folder, tasks, name="plan.json", **more):
    (folder / name).write_text(json.dumps({"tasks": tasks, **more}))
    return name


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("p.toml", {}),
        ("p.toml", {"encoding": "utf-8-sig"}),
        ("P.TOML", {"newline": "\r\n"}),
        ("P.JSON", {"encoding": "utf-8-sig", "newline": "\r\n"}),
    ],
)
def test_a_plan_loads_the_same_however_it_was_saved(team, folder, name, how):
    (folder / name).write_text(json.dumps(tomli.loads(PLAN), indent=1) if "JSON" in name else PLAN, **how)
    for _ in range(2):
        assert team(f"{CREATE} {name} --var feature=tags")["run"]["goal"] == "Ship tags"
    team.refused("already_exists", f"{CREATE} {name}")
    claimed = team("inbox claim --agent w --role implementer")
    assert "House rules.\n\nBuild tags,\nwith style={{ color: 1 }} and {{kept}}." in claimed["brief"]
    team.done(claimed["thread"]["thread_id"])
    assert team("inbox claim --agent w")["thread"]["task_id"] == "review"


def test_a_dry_run_shows_the_order_and_creates_nothing(bare_shell, folder):
    (folder / "p.toml").write_text(PLAN)
    assert [(t["task_id"], t["stage"]) for t in bare_shell(f"{CREATE} p.toml --dry-run")["tasks"]] == [
        ("build", 1),
        ("review", 2),
    ]
    assert "2 tasks in 2 stages" in bare_shell.run(f"{CREATE} p.toml --dry-run").stdout
    assert [path.name for path in folder.iterdir()] == ["p.toml"]


def test_all_faults_come_at_once_with_task_key_and_nearest_name(team, folder):
    tasks = [
        {"id": "build", "max_atempts": 2, "priority": "high", "dispatch": "yes"},
        {"id": "test", "after": ["biuld"], "body": "{{featur}}", "execution_mode": "cod"},
        {"id": "build"},
        {"body": ["x"]},
        7,
    ]
    faults = team.refused(
        "invalid_input", f"{CREATE} {write(folder, tasks, vars={'feature': 'x'}, gaol='G')} --var nope=1"
    )["details"]["faults"]
    for expected in (
        ("gaol", "'goal'"), ("task build, max_atempts", "'max_attempts'"), ("task build, priority", "whole number"),
        ("task build, dispatch", "true or false"), ("task test, after", "'build'"), ("task test, body", "'feature'"),
        ("task test, execution_mode", "'code'"), ("task build, id", "another"), ("task #4, id", "required"),
        ("task #4, body", "text"), ("task #5", "table"), ("--var", "'nope'"),
    ):  # fmt: skip
        assert any(fault.startswith(expected[0]) and expected[1] in fault for fault in faults), (expected, faults)
    team.refused("not_found", "orch status --run p")


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("invalid_input", "[[tasks]\n"),
        ("invalid_input", ""),
        ("invalid_input", '{"tasks": [{"id": "a", "id": "b"}]}'),
        ("invalid_input", '{"tasks": [{"id": "a", "body": "\\ud800"}]}'),
        ("invalid_input", '{"tasks": ' + "[" * 100_000),
        ("invalid_input", '{"tasks": [{"id": "a", "execution_mode": "code"}]}'),
        ("cycle", '{"tasks": [{"id": "a", "after": "b"}, {"id": "b", "after": ["a"]}, {"id": "c", "after": ["a"]}]}'),
        ("too_large", json.dumps({"tasks": [{}] * 100_001})),
        ("too_large", " " * (32 * 1024 * 1024 + 1)),
        ("too_large", json.dumps({"vars": {"x": "x" * 1_000_000}, "tasks": [{"id": "a", "body": "{{x}}" * 100_000}]})),
    ],
    ids=range(10),
)
def test_a_bad_plan_creates_nothing(team, folder, code, text):
    (folder / "plan").write_text(text)
    team.refused(code, f"{CREATE} plan")
    team.refused("not_found", "orch status --run p")


def test_a_long_chain_meets_no_recursion_limit(team, folder):
    tasks = [{"id": f"t{n}", "after": [f"t{n + 1}"] * (n < 4999)} for n in range(5000)]
    team(f"{CREATE} {write(folder, tasks)}")
    assert team("orch cancel --run p --task t4999")["page"]["total"] == 5000


def test_the_schema_takes_good_plans_and_refuses_unknown_keys(team):
    schema = team("orch plan schema")["schema"]
    for plan in (PLAN, team("orch pipeline export")["plan"]):
        jsonschema.validate(tomli.loads(plan), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"tasks": [{"id": "a", "bdy": "x"}]}, schema)


def test_the_graph_is_drawn_in_stages_or_as_mermaid(shell):
    for line in ("--task a --dispatch", "--task b", "--task end --after a --after b"):
        shell(f"orch task add --run r {line}")
    assert "end  waiting     ← a, b" in shell.run("orch graph").stdout
    lines = shell.run("orch graph --mermaid").stdout.splitlines()
    assert {"flowchart TD", '  n2["end: waiting"]:::waiting', "  n0 --> n2", "  n1 --> n2"} <= set(lines)


def stages(team, run):
    """From pages of two tasks, which must agree with the whole."""
    rows, cursor = [], 0
    while cursor is not None:
        data = team(f"orch graph --run {run} --limit 2 --cursor {cursor}")
        rows, cursor = rows + data["tasks"], data["page"]["next"]
    assert rows == team(f"orch graph --run {run} --limit 0")["tasks"]
    return {row["task_id"]: row["stage"] for row in rows}


def test_every_page_of_the_graph_gives_the_true_stage_also_after_an_edit(team):
    for task in ("a", "b --after a", "c --after b", "d --after a --after c", "e", "f --after e"):
        team.add(task)
    assert stages(team, "r") == {"a": 1, "b": 2, "c": 3, "d": 4, "e": 1, "f": 2}
    team("orch task edit --run r --task b --after f")
    assert stages(team, "r") == {"a": 1, "b": 3, "c": 4, "d": 5, "e": 1, "f": 2}
    team("orch task edit --run r --task f --clear after")
    assert stages(team, "r") == {"a": 1, "b": 2, "c": 3, "d": 4, "e": 1, "f": 1}


def test_the_stages_are_true_for_a_plan_whose_tasks_name_later_ones(team, folder):
    after = {"a": ["e", "b"], "b": [], "c": ["d"], "d": ["b"], "e": ["c"]}
    team(f"{CREATE} {write(folder, [{'id': task, 'after': needs} for task, needs in after.items()])}")
    assert stages(team, "p") == {"a": 5, "b": 1, "c": 3, "d": 2, "e": 4}


def test_people_see_the_stages_go_on_from_page_to_page(bare_shell, folder):
    tasks = [{"id": f"t{n}", "after": [f"t{n - 1}"] * (n > 1)} for n in range(1, 5)]
    bare_shell(f"{CREATE} {write(folder, tasks)}")
    cursor = bare_shell("orch graph --limit 2")["page"]["next"]
    drawn = bare_shell.run(f"orch graph --limit 2 --cursor {cursor}").stdout
    assert re.findall(r"^ *(\d+) \W+(t\d)", drawn, re.MULTILINE) == [("3", "t3"), ("4", "t4")]


def test_a_recovery_gets_one_attempt_and_its_success_carries_a_concern(team):
    team.fail(team.start("a", "--max-attempts 2 --recovery 'Do less' --recovery-to senior"))
    team.fail(team.claim())
    team.refused("no_work", "inbox claim --agent w")
    claimed = team("inbox claim --agent senior")
    assert "Do less" in claimed["brief"]
    assert team.done(claimed["thread"]["thread_id"], agent="senior")["task"]["concerns"]


def test_a_task_that_stays_stale_is_recovered_then_skipped(team):
    team.start("a", "--recovery 'Do less' --on-failure skip")
    team.add("b", "--after a")
    for _ in range(2):
        team.passes("1h")
        team.status()
    assert team.fail(team.claim())["task"]["status"] == "skipped"
    assert team.states()["b"] == "ready"


def test_a_recovery_command_is_run_by_whoever_fails_the_task_or_waits(team, folder):
    assert team.fail(team.start("a", "--output a.txt --recovery-command 'touch a.txt'"))["task"]["status"] == "done"
    assert team.fail(team.start("b", "--output b.txt --recovery-command true"))["task"]["status"] == "failed"
    team.start("c", "--time-limit 1m --recovery-command 'touch c.txt'")
    team.passes("2m")
    team.refused("no_work", "inbox claim --agent w --role '*'")
    assert team.wait("--task c --for task_done") == [("task_done", "c")]
    assert (folder / "c.txt").exists()
