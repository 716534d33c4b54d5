"""The leader's wait."""

WAIT = "orch wait --run r --timeout 0"


def test_it_shows_earlier_events_once_and_again_if_the_reply_was_lost(team):
    team.start("busy")
    team.done(team.start("a"))
    team.wait(lose_reply=True)
    assert team.wait() == [("task_done", "a")]
    assert set(team.refused("timeout", WAIT)["details"]) >= {"run", "counts", "attention"}
    assert team.wait("--reader auditor") == [("task_done", "a")]


def test_a_filter_uses_up_no_other_events(team):
    team.start("busy")
    team.done(team.start("a"))
    team.fail(team.start("b"))
    team.done(team.start("c"))
    team.done(team.start("d"))
    assert team.wait("--task c") == [("task_done", "c")]
    assert team.wait("--for task_failed") == [("task_failed", "b")]
    assert team.wait("--limit 1") == [("task_done", "a")]
    assert team.wait() == [("task_done", "d")]


def test_events_that_no_longer_stand_are_left_out_except_after_an_event(team):
    team.fail(team.start("a"))
    team("orch retry --run r --task a")
    team.refused("timeout", WAIT)
    assert ("task_failed", "a") in team.wait("--after-event 0")
    assert team.wait("--after-event 0") == team.wait("--after-event 0")


def test_only_messages_to_the_leader_wake_it_by_default(team):
    thread = team.start("a")
    team("orch send --run r --task a --body down")
    team(f"inbox send --agent w --thread {thread} --body up")
    assert [event["summary"] for event in team(WAIT)["events"]] == ["up"]
    assert [event["summary"] for event in team(f"{WAIT} --for message")["events"]] == ["down"]


def test_a_wait_that_names_its_target_succeeds_whenever_it_holds(team):
    team.done(team.start("a"))
    team.wait()
    assert team.wait("--for run_done") == [("run_done", None)]
    assert team.wait("--task a --for task_done") == [("task_done", "a")]
    team.refused("run_ended", f"{WAIT} --for task_done")
    team("orch retry --run r --task a --force")
    team.refused("timeout", f"{WAIT} --for run_done")


def test_it_does_not_sleep_when_only_the_leader_can_move_things_on(team):
    thread = team.start("a")
    team.add("b")
    team.refused("timeout", f"{WAIT} --for run_done")
    team.fail(thread)
    assert team.refused("needs_leader", "orch wait --run r --for run_done")["hint"] == "orch retry --run r --task a"
    team.refused("timeout", f"{WAIT} --for run_done --reader auditor")
    team("orch dispatch --run r")
    team.refused("timeout", f"{WAIT} --for run_done")
    team.refused("needs_leader", "orch wait --run r --task a --for task_done")
    team.passes("61s")
    team.refused("needs_leader", "orch wait --run r --for run_done")


def test_a_queue_that_is_moving_does_not_need_the_leader(team):
    thread = team.start("a")
    team.add("b", "--dispatch")
    team.passes("5m")
    team.done(thread)
    team.refused("timeout", f"{WAIT} --for run_done")


def test_an_unknown_type_is_named_with_the_nearest(team):
    assert (
        "task_done"
        in team.refused("invalid_input", f"{WAIT} --for task_failed,taskdone")["message"].rpartition("mean")[2]
    )
