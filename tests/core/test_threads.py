"""Claims, leases, automatic retries, time limits and messages."""


def test_higher_priority_is_claimed_first_then_older(team):
    for task, flags in {
        "old": "",
        "mine": "--to w",
        "urgent": "--priority 5 --to tester",
        "low": "--priority -1",
        "other": "--to v",
    }.items():
        team.add(task, f"--dispatch {flags}")
    order = ["urgent", "old", "mine", "low"]
    assert [thread["task_id"] for thread in team("inbox fetch --agent w --role tester")["threads"]] == order
    assert [team("inbox claim --agent w --role tester")["thread"]["task_id"] for _ in order] == order
    assert len(team.refused("no_work", "inbox claim --agent w")["details"]["holding"]) == 4
    assert team("inbox claim --agent w --role '*'")["thread"]["task_id"] == "other"


def test_a_claim_succeeds_once_and_only_for_whom_it_is_meant(team):
    thread = team.add("a", "--to w --dispatch")["thread_id"]
    team.refused("not_assigned", f"inbox claim --agent v --thread {thread}")
    team.refused("not_holder", f"inbox done --agent w --thread {thread} --summary early")
    team.claim("w", f"--thread {thread[:9]}")
    team.refused("already_claimed", f"inbox claim --agent w --thread {thread}")
    team.refused("not_holder", f"inbox done --agent v --thread {thread} --summary mine")


def test_a_lost_claim_is_found_again(team):
    first = team.start("a")
    team.add("b", "--dispatch")
    assert [thread["status"] for thread in team("inbox fetch --agent w")["threads"]] == ["claimed", "pending"]
    assert [thread["thread_id"] for thread in team("inbox claim --agent w")["holding"]] == [first]


def test_the_environment_stands_in_but_never_chooses_a_claim(team):
    first = team.start("a")
    team("orch run create --run other")
    team("orch task add --run other --task b --dispatch")
    team.env |= {"ORCH_RUN": "r", "ORCH_AGENT": "w", "ORCH_THREAD": first}
    assert team("inbox claim")["thread"]["task_id"] == "b"
    assert team("inbox done --summary ok")["task"]["task_id"] == "a"


def test_every_call_renews_the_lease_and_a_stale_holder_may_still_finish(team):
    thread = team.start("a")
    for call in ("progress", "send --body hi", "progress --summary half"):
        team.passes("29m")
        team(f"inbox {call} --agent w --thread {thread}")
    assert "task_stale" not in team.events()
    team.passes("2d")
    assert team.states() == {"a": "stale"}
    assert team.done(thread)["task"]["status"] == "done"


def test_a_stale_attempt_is_replaced_one_grace_after_it_was_first_seen(team):
    thread = team.start("a", "--max-attempts 2")
    team.passes("8h")  # the laptop slept
    assert (team.states(), team.status()["attention"]) == ({"a": "stale"}, [])
    team.passes("4m59s")
    assert team.states() == {"a": "stale"}
    team.passes("1s")
    assert team.task("a")["attempt_no"] == 2
    team.claim("w")  # the same name: only the thread's id tells the two apart
    for _ in range(2):
        team.refused("thread_finished", f"inbox done --agent w --thread {thread} --summary late --body 'The work'")
    shown = team.show(thread)
    assert (shown["thread"]["status"], shown["thread"]["reason"]) == ("cancelled", "stale")
    assert [(message["kind"], message["body"]) for message in shown["messages"]] == [("late_result", "The work")]


def test_a_renewal_during_the_grace_keeps_the_attempt(team):
    thread = team.start("a", "--max-attempts 2")
    team.passes("8h")
    team(f"inbox progress --agent w --thread {thread}")
    team.passes("10m")
    assert (team.task("a")["status"], team.task("a")["attempt_no"]) == ("running", 1)


def test_automatic_retries_are_used_up_and_a_manual_one_grants_one_attempt(team):
    team.fail(team.start("a", "--max-attempts 2"))
    assert "task_retried" in team.events()
    assert "task_failed" not in team.events()
    assert team.fail(team.claim())["task"]["status"] == "failed"
    team("orch retry --run r --task a")
    assert team.fail(team.claim())["task"]["status"] == "failed"


def test_what_fell_due_stands_although_the_command_is_refused(team):
    thread = team.start("a", "--time-limit 10m")
    team.passes("10m")
    team.refused("thread_finished", f"inbox progress --agent w --thread {thread}")
    team.clock.time -= 1000
    assert (team.states(), team.show(thread)["thread"]["reason"]) == ({"a": "failed"}, "time_limit")


def test_a_message_is_shown_until_a_reply_that_holds_it_is_written(team):
    team.add("a")
    team("orch send --run r --task a --body before")
    team("orch dispatch --run r")
    team("orch send --run r --task a --body pending")
    claimed = team("inbox claim --agent w")
    assert "before" in claimed["brief"]
    assert "pending" in claimed["brief"]
    thread = claimed["thread"]["thread_id"]
    team(f"inbox send --agent peer --thread {thread} --body hello")
    progress = f"inbox progress --agent w --thread {thread}"
    team(progress, lose_reply=True)
    assert [(message["sender"], message["body"]) for message in team(progress)["messages"]] == [("peer", "hello")]
    assert team(progress)["messages"] == []
    team("orch retry --run r --task a --force")
    assert "hello" in team("inbox claim --agent v")["brief"]


def test_a_workers_wait_outlasts_a_missing_or_failed_run_but_not_a_done_one(team):
    team.refused("timeout", "inbox claim --agent w --run later --wait --timeout 0")
    team.fail(team.start("a"))
    team.refused("timeout", "inbox fetch --agent w --run r --wait --timeout 0")
    team("orch task skip --run r --task a")
    team.refused("run_ended", "inbox claim --agent w --run r --wait")


def test_checks_and_outputs_hold_done_back(team, folder):
    thread = team.start("a", "--output out.txt --check 'grep -q good out.txt || { echo not good; exit 3; }'")
    done = f"inbox done --agent w --thread {thread} --summary ok"
    assert team.refused("check_failed", done)["details"]["missing"] == ["out.txt"]
    (folder / "out.txt").write_text("bad")
    details = team.refused("check_failed", done)["details"]
    assert (details["exit_code"], details["output"], team.states()) == (3, "not good", {"a": "running"})
    (folder / "out.txt").write_text("good")
    assert team(done)["task"]["status"] == "done"
