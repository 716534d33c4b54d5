"""Runs, tasks, dependencies, and what a leader does to them."""

import json

import pytest


def test_a_task_is_ready_once_every_dependency_is_done_or_skipped(team):
    first = team.start("a")
    team.add("b")
    team.add("c", "--after a --after b")
    team.done(first)
    assert team.states() == {"a": "done", "b": "ready", "c": "waiting"}
    team("orch task skip --run r --task b")
    assert team.states()["c"] == "ready"


def test_a_failed_dependency_fails_the_run_and_a_retry_revives_it(team):
    first = team.start("a", "--to w")
    team.add("b", "--after a --dispatch")
    team.fail(first)
    assert (team.status()["run"]["status"], team.states()["b"]) == ("failed", "waiting")
    attempt = team("orch retry --run r --task a --note 'Use the other file'")["attempt"]
    assert (attempt["attempt_no"], attempt["assigned_to"]) == (2, "w")
    assert team.status()["run"]["status"] == "active"
    brief = team("inbox claim --agent w")["brief"]
    assert all(part in brief for part in ("Ship it", "Use the other file", "ended failed: broke"))
    team.done(attempt["thread_id"], "--body 'All the detail' --concern slow --artifact out.md")
    claimed = team("inbox claim --agent w")
    assert all(part in claimed["brief"] for part in ("All the detail", "slow", "out.md"))
    team.done(claimed["thread"]["thread_id"])
    assert team.status()["run"]["status"] == "done"
    assert team.status()["tasks"][0]["concerns"] == ["slow"]
    assert team.show(first)["thread"]["status"] == "failed"


def test_adding_a_task_revives_a_done_run_but_not_a_cancelled_one(team):
    assert team.status()["run"]["status"] == "active"
    team.done(team.start("a"))
    team.add("b")
    assert team.status()["run"]["status"] == "active"
    team("orch cancel --run r")
    assert (team.status()["run"]["status"], team.states()) == ("cancelled", {"a": "done", "b": "cancelled"})
    team.refused("wrong_state", "orch task add --run r --task c")
    team.refused("wrong_state", "orch retry --run r --task a --force")


def test_cancelling_a_task_cancels_its_thread_and_its_dependents(team):
    thread = team.start("a")
    team.add("b", "--after a")
    team.add("c", "--after b")
    cancelled = team("orch cancel --run r --task a")["cancelled"]
    assert [task["task_id"] for task in cancelled] == ["a", "b", "c"]
    assert team.show(thread)["thread"]["status"] == team.status()["run"]["status"] == "cancelled"
    assert team("orch cancel --run r --task a")["cancelled"] == []


def test_repeats_change_nothing_and_other_values_are_refused(team):
    lines = [
        "orch run create --run r --goal 'Ship it'",
        "orch task add --run r --task a --body B --priority 0",
        "orch dispatch --run r --task a --to w --note first",
    ]
    for line in lines:
        team(line)
    thread = team.claim()
    team.fail(thread)
    team("orch retry --run r --task a --to v --note second")
    before = team.events()
    for line in [*lines, "orch init", "orch task add --run r --task a --body B"]:
        team(line)
    team.fail(thread)
    team.refused("already_exists", "orch run create --run r --goal Other")
    team.refused("already_exists", "orch task add --run r --task a --body Other")
    team.refused("wrong_state", "orch dispatch --run r --task a --to x")
    team.refused("thread_finished", f"inbox fail --agent w --thread {thread} --summary other")
    team.refused("thread_finished", f"inbox done --agent w --thread {thread} --summary broke")
    assert team.events() == before


def test_dispatch_without_a_task_sends_out_all_that_is_ready(team):
    for task, flags in {"a": "", "b": "--to x", "c": "--after a"}.items():
        team.add(task, flags)
    attempts = team("orch dispatch --run r")["attempts"]
    assert [(attempt["task_id"], attempt["assigned_to"]) for attempt in attempts] == [("a", None), ("b", "x")]
    assert team("orch dispatch --run r")["attempts"] == []
    team.refused("wrong_state", "orch dispatch --run r --task c")


def test_edit_changes_dependencies_and_names_a_cycle(team):
    team.add("a")
    team.add("b", "--after a")
    team.add("c", "--after b --body keep")
    error = team.refused("cycle", "orch task edit --run r --task a --after c")
    assert set(error["details"]["cycle"]) == {"a", "b", "c"}
    team("orch task edit --run r --task c --clear after --title New")
    team("orch task edit --run r --task a --after c")
    assert team.states() == {"a": "waiting", "b": "waiting", "c": "ready"}
    assert (team.task("c")["title"], team.task("c")["body"]) == ("New", "keep")
    team.add("c", "--after b --body keep")  # the first call is still safe to repeat
    team("orch dispatch --run r --task c")
    team.refused("wrong_state", "orch task edit --run r --task c --title Late")


def test_nothing_can_depend_on_a_cancelled_or_missing_task_or_on_itself(team):
    team.add("keep")
    team.add("a")
    team("orch cancel --run r --task a")
    team.refused("wrong_state", "orch task add --run r --task b --after a")
    team.refused("not_found", "orch task add --run r --task b --after nope")
    team.refused("cycle", "orch task add --run r --task b --after b")


def test_forcing_a_done_task_runs_its_dependents_again(team):
    team.done(team.start("build"))
    team.add("review", "--after build")
    team.add("ship", "--after review --dispatch")
    team("orch dispatch --run r")
    team.done(team.claim())
    shipping = team.claim()
    team.refused("wrong_state", "orch retry --run r --task build")
    team("orch retry --run r --task build --force")
    assert team.states() == {"build": "dispatched", "review": "waiting", "ship": "waiting"}
    assert team.show(shipping)["thread"]["status"] == "cancelled"
    for _ in range(3):
        team.done(team.claim())
    assert [task["attempt_no"] for task in team.status()["tasks"]] == [2, 2, 2]
    assert team.status()["run"]["status"] == "done"


def test_reconcile_reports_each_change_once_and_again_if_its_reply_was_lost(team):
    thread = team.start("a")
    team("orch reconcile --run r", lose_reply=True)
    assert [task["status"] for task in team("orch reconcile --run r")["changed"]] == ["running"]
    assert team("orch reconcile --run r")["changed"] == []
    team.fail(thread)
    [changed] = team("orch reconcile --run r")["changed"]
    assert (changed["previous_status"], changed["status"]) == ("running", "failed")


def test_attention_holds_what_needs_the_leader_with_commands_that_work(team):
    team.fail(team.start("failed"))
    team.start("stale")
    team.add("ready")
    team.add("unclaimed", "--to typo --dispatch")
    team.passes("31m")
    items = team.status()["attention"]
    assert (
        [item["kind"] for item in items]
        == [item["task_id"] for item in items]
        == ["failed", "stale", "ready", "unclaimed"]
    )
    for item in items:
        team(item["command"])
    assert team.status()["attention"] == []


def test_status_shows_the_newest_run_and_takes_a_prefix_of_a_generated_id(team):
    newest = team("orch run create")["run"]["run_id"]
    assert team("orch status")["run"]["run_id"] == team(f"orch status --run {newest[:10]}")["run"]["run_id"] == newest
    team("orch run create --run run_beef_stew")
    team.refused("not_found", "orch status --run run_beef_")
    assert [run["run_id"] for run in team("orch run list")["runs"]] == ["run_beef_stew", newest, "r"]


def test_deleting_a_run_needs_confirmation_and_frees_its_name(team):
    thread = team.start("a")
    team.refused("confirm_required", "orch run delete --run r")
    team("orch run delete --run r --confirm")
    team.refused("not_found", f"inbox show --thread {thread}")
    team("orch run create --run r")
    assert team.events() == ["run_created"]


@pytest.mark.parametrize(
    ("line", "key", "total"), [("status --run r", "tasks", 120), ("events --run r", "events", 241)]
)
def test_pages_cover_a_list_exactly(team, line, key, total):
    for number in range(120):
        team.add(f"t{number}")
    rows, cursor = [], ""
    while cursor is not None:
        data = team(f"orch {line} {cursor}")
        assert data["page"]["total"] == total
        assert len(data[key]) == min(50, total - len(rows))
        rows += data[key]
        cursor = data["page"]["next"] and f"--cursor {data['page']['next']}"
    assert rows == team(f"orch {line} --limit 0")[key]


@pytest.mark.parametrize("name", ["t", "n" * 60])
def test_default_replies_fit_an_agents_context_and_show_gives_all(team, name):
    long = '"\\\n' * 3000
    for number in range(55):
        thread = team.claim(
            name, "--thread " + team.add(f"{name}{number}", f"--dispatch --to {name} --title", long)["thread_id"]
        )
        team(f"inbox fail --agent {name} --thread {thread} --summary", long)
    for line in ("status", "events", "reconcile", "wait"):
        text = json.dumps(team.call(f"orch {line} --run r")[0], separators=(",", ":"), ensure_ascii=False)
        assert len(text) < 30_000
        assert "[clipped]" in text
    assert len(team("orch status --run r")["tasks"]) == 50
    assert (
        team.show(thread)["thread"]["summary"]
        == team.task(f"{name}0")["summary"]
        == team.task(f"{name}0")["title"]
        == long
    )


def test_a_skipped_task_cannot_be_done_again_once_its_dependency_is_cancelled(team):
    team.add("a")
    team.add("b", "--after a")
    team("orch task skip --run r --task b")
    team("orch cancel --run r --task a")
    team.refused("wrong_state", "orch retry --run r --task b --force")


def fail_until_none_is_left(team):
    """Returns how many attempts that took."""
    count = 0
    while team.states()["a"] == "dispatched":
        team.fail(team.claim())
        count += 1
    assert team.states()["a"] == "failed"
    return count


@pytest.mark.parametrize(("flags", "at_first"), [("", 3), ("--recovery 'Do less'", 4)])
def test_editing_a_failed_task_gives_back_no_attempt_and_no_recovery(team, flags, at_first):
    team.add("a", f"--dispatch --max-attempts 3 {flags}")
    assert fail_until_none_is_left(team) == at_first
    team("orch task edit --run r --task a --title Clearer")
    team("orch retry --run r --task a")
    assert fail_until_none_is_left(team) == 1


def test_raising_max_attempts_counts_those_already_made(team):
    team.add("a", "--dispatch --max-attempts 3")
    fail_until_none_is_left(team)
    team("orch task edit --run r --task a --max-attempts 5")
    team("orch retry --run r --task a")
    fail_until_none_is_left(team)
    assert team.task("a")["attempt_no"] == 5
