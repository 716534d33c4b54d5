"""Questions, gates and the audit trail."""

import json

import pytest


def ask(team, thread, flags=""):
    return team(f"inbox ask --agent w --thread {thread} --prompt Which? {flags}")["question"]["question_id"]


def open_question(team):
    [question] = team("orch question list")["questions"]
    return question["question_id"]


def test_an_answer_resumes_the_thread_once_with_a_new_lease(team):
    thread = team.start("a", "--time-limit 1h")
    question = ask(team, thread)
    assert ask(team, thread) == question
    team.refused("wrong_state", f"inbox ask --agent w --thread {thread} --prompt Other?")
    team.refused("wrong_state", f"inbox done --agent w --thread {thread} --summary guess")
    team.passes("3d")
    [item] = team.status()["attention"]
    assert (team.states(), item["kind"]) == ({"a": "blocked"}, "question")
    team(item["command"])
    assert team.show(thread)["thread"]["status"] == "answered"
    team.refused("already_claimed", f"inbox claim --agent v --thread {thread}")
    assert "A (leader): TEXT" in team("inbox claim --agent w")["brief"]
    team.refused("already_claimed", f"inbox claim --agent w --thread {thread}")
    team.passes("29m")
    team.done(thread)
    assert team.events().count("task_resumed") == 1
    assert "task_stale" not in team.events()


def test_ask_finds_its_question_until_the_answer_has_been_shown(team):
    thread = team.start("a")
    question = ask(team, thread)
    team(f"orch question answer {question} --answer yes")
    team(f"inbox ask --agent w --thread {thread} --prompt Which?", lose_reply=True)
    assert ask(team, thread) == question
    assert ask(team, thread) != question


def test_the_first_answer_wins_and_the_second_is_audited(team):
    question = ask(team, team.start("a"), "--to human")
    assert team.status()["attention"] == []
    assert "answer" not in json.dumps(team.status()["awaiting_human"])
    assert "orch" not in team.refused("confirm_required", f"orch question answer {question} --answer one")["hint"]
    team(f"orch question answer {question} --answer one --via slack:U1 --confirm")
    team.refused("not_open", f"orch question answer {question} --answer two --via github:U2 --confirm")
    shown = team(f"orch question show {question}")["question"]
    assert (shown["answer"], shown["answered_via"], shown["answered_by"]) == ("one", "slack:U1", "U1")
    team("orch run delete --run r --confirm")
    trail = [(event["type"], event["via"]) for event in team("orch audit --run r")["events"]]
    assert trail == [("question_answered", "slack:U1"), ("answer_refused", "github:U2"), ("run_deleted", "cli")]


@pytest.mark.parametrize(
    ("via", "who"), [("phone call at 10:30", "pat"), ("in person: at lunch", "pat"), ("slack:U1", "U1")]
)
def test_via_is_kept_as_given_and_names_who_answered_only_as_channel_and_id(team, via, who):
    question = ask(team, team.start("a"), "--to human")
    team(f"orch question answer {question} --answer yes --confirm --via", via)
    shown = team(f"orch question show {question}")["question"]
    assert (shown["answered_via"], shown["answered_by"]) == (via, who)
    assert [(event["via"], event["actor"]) for event in team("orch audit")["events"]] == [(via, who)]


def test_a_deadline_parks_the_task_even_if_nothing_ran_and_force_resume_reopens(team):
    thread = team.start("a")
    question = ask(team, thread, "--to human")
    team.refused("wrong_state", f"orch question force-resume {question} --confirm")
    team.passes("24h")
    team.refused("not_open", f"orch question answer {question} --answer late --confirm")
    [parked] = team("orch question list --parked")["questions"]
    assert (parked["status"], parked["answer"], team.states()) == ("expired", None, {"a": "parked"})
    wait = f"inbox wait --agent w --thread {thread} --timeout 0"
    assert team(wait)["question"]["status"] == "expired"
    team.refused("timeout", wait)
    assert team(f"orch question force-resume {question} --confirm")["question"]["deadline_at"] is None
    team.passes("9d")
    team(f"orch question answer {question} --answer now --confirm")
    assert team(f"orch question force-resume {question} --confirm")["question"]["status"] == "answered"
    assert (
        team(wait)["question"]["answer"]
        == team(f"inbox wait --agent w --question {question}")["question"]["answer"]
        == "now"
    )


@pytest.mark.parametrize(
    "ending",
    ["inbox fail --agent w --thread {} --summary no", "orch cancel --run r", "orch retry --run r --task a --force"],
)
def test_the_end_of_a_thread_withdraws_its_question(team, ending):
    thread = team.start("a")
    question = ask(team, thread)
    team(ending.format(thread))
    team.refused("not_open", f"orch question answer {question} --answer late")
    assert team(f"inbox wait --agent w --thread {thread}")["question"]["status"] == "withdrawn"


def test_forwarding_makes_it_a_question_to_a_person(team):
    question = ask(team, team.start("a"))
    forwarded = team(f"orch question forward {question}")["question"]
    assert (forwarded["to"], bool(forwarded["deadline_at"])) == ("human", True)
    team.refused("confirm_required", f"orch question answer {question} --answer x")
    team.refused("timeout", "orch wait --run r --for run_done --timeout 0")


def test_only_options_are_answers(team):
    thread = team.start("a")
    question = ask(team, thread, "--option pg=PostgreSQL --option 'lite=SQLite, the file' --recommend pg")
    assert team.refused("invalid_input", f"orch question answer {question} --answer mysql")["details"]["options"] == [
        "pg",
        "lite",
        "stop",
    ]
    assert team("orch audit")["events"] == []
    assert team(f"orch question answer {question} --answer ' POSTGRESQL '")["question"]["answer"] == "pg"
    question = ask(team, thread, "--option a --option b --option 'c=C, or so' --multi")
    team.refused("invalid_input", f"orch question answer {question} --answer a,stop")
    assert team(f"orch question answer {question} --answer b,A --answer 'c, or so'")["question"]["answer"] == [
        "b",
        "a",
        "c",
    ]
    question = ask(team, thread, "--option go --option halt --escape halt")
    team(f"orch question answer {question} --answer halt")
    assert "inbox fail" in team(f"inbox progress --agent w --thread {thread}")["messages"][-1]["body"]


@pytest.mark.parametrize(
    "flags",
    [
        "--recommend x",
        "--option a --recommend b",
        "--option a --option A",
        "--option a=b --option b=c",
        "--option 'a b=c'",
    ],
)
def test_a_question_that_makes_no_sense_is_refused(team, flags):
    team.refused("invalid_input", f"orch question ask --prompt Q {flags}")


def test_options_come_from_a_file_as_people_save_it(team, folder):
    choice = {"id": "a", "label": "Café", "description": "Safe", "flags": ["safest"]}
    (folder / "o.json").write_text(
        json.dumps([choice], indent=1, ensure_ascii=False), encoding="utf-8-sig", newline="\r\n"
    )
    assert team("orch question ask --prompt Q --options-json o.json")["question"]["options"][0] == choice
    (folder / "o.json").write_text('[{"id": "a", "lable": "A"}]')
    assert "'label'" in team.refused("invalid_input", "orch question ask --prompt Q --options-json o.json")["message"]


def test_the_answer_to_the_leaders_question_wakes_it_and_frees_the_question(team):
    line = "orch question ask --run r --prompt Go?"
    question = team(line)["question"]["question_id"]
    team(f"orch question answer {question} --answer yes --confirm")
    assert team.wait() == [("question_answered", None)]
    assert team(line)["question"]["question_id"] != question


def test_nothing_gets_past_a_denied_gate(team):
    first = team.start("a")
    team.add("b", "--after a --gate Deploy? --dispatch --max-attempts 3 --on-failure skip --recovery anyway")
    assert team("orch question list")["questions"] == []
    team.done(first)
    team.refused("wrong_state", "orch dispatch --run r --task b")
    team(f"orch question answer {open_question(team)} --answer deny --confirm")
    assert team.states()["b"] == "failed"
    assert team("orch retry --run r --task b --note 'It is safe now'")["attempt"] is None
    team(f"orch question answer {open_question(team)} --answer Approve --confirm")
    assert "It is safe now" in team("inbox claim --agent w")["brief"]


def test_an_edit_voids_an_approval_and_going_around_a_gate_is_audited(team):
    team.add("a", "--gate Deploy?")
    team.add("b", "--gate Delete?  --after a")
    team(f"orch question answer {open_question(team)} --answer approve --confirm")
    assert team("orch task edit --run r --task a --body 'Something else'")["task"]["status"] == "blocked"
    for line in ("orch task skip --run r --task a", "orch task edit --run r --task b --clear gate"):
        team.refused("confirm_required", line)
        team(f"{line} --confirm")
    assert team.states() == {"a": "skipped", "b": "ready"}
    assert [event["type"] for event in team("orch audit")["events"]] == [
        "question_answered",
        "gate_skipped",
        "gate_removed",
    ]


def test_a_clarification_goes_into_the_brief_before_the_gate_is_asked(team):
    team.add("a", "--clarify 'Which account?' --gate Post? --dispatch")
    team(f"orch question answer {open_question(team)} --answer @example --confirm")
    team(f"orch question answer {open_question(team)} --answer approve --confirm")
    assert "Q: Which account?\nA (pat): @example" in team("inbox claim --agent w")["brief"]
