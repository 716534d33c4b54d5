"""A review holds a result back, and can send it back to its author."""

import pytest
from support.code import Attempt, Run
from support.landing import Landing

sqlite_only = pytest.mark.engine("sqlite")


def submit(team, attempt, files=()):
    """Returns the id of the review."""
    attempt.write(dict(files))
    reply = team(attempt.done_line, "--concern", "Is it fast?")
    assert (reply["thread"]["status"], reply["question"]["kind"]) == ("blocked", "review"), reply
    return reply["question"]["question_id"]


def answer(team, question, verdict, *more):
    return team(f"orch question answer {question} --confirm --answer", verdict, *more)


def review(team):
    return Attempt(team, team("inbox claim --agent critic --role reviewer"))


def judge(team, reviewing, *flags, summary="Looked at it"):
    return team(f"inbox done --agent critic --thread {reviewing.thread} --summary", summary, *flags)


def test_an_approval_finishes_a_task_with_no_further_call(team):
    thread = team.start("a", "--review leader")
    team.add("b", "--after a --dispatch")
    for _ in range(2):
        question = team.done(thread, "--concern Doubt")["question"]
    assert [option["id"] for option in question["options"]] == ["approve", "changes", "deny"]
    [item] = team.status()["attention"]
    assert (item["question_id"], team.status()["in_review"]) == (question["question_id"], ["a"])
    team.passes("3d")
    team(f"orch question answer {question['question_id']} --answer approve")
    assert (team.states(), team.task("a")["concerns"]) == ({"a": "done", "b": "dispatched"}, ["Doubt"])
    assert [said["sender"] for said in team.show(thread)["messages"]] == ["w"]
    assert team.done(thread, "--concern Doubt")["task"]["status"] == "done"


def test_changes_go_back_on_the_same_thread_and_need_a_new_approval(repo, team):
    run = Landing(team, repo, "--review", "human", check="true")
    a = run.start("a")
    first = submit(team, a, {"a": "1"})
    body = team(f"orch question show {first}")["question"]["body"]
    assert all(part in body for part in ("Concern: Is it fast?", "Changed: a", "orch diff --run s --task a"))
    team.refused("confirm_required", f"orch question answer {first} --answer approve")
    answer(team, first, "changes: Make it 2")
    assert "Make it 2" in str(team.refused("unread_messages", a.done_line)["details"])
    second = submit(team, a, {"a": "2"})
    assert (second != first, run.orch("merge")["merged"]) == (True, [])
    answer(team, second, "approve")
    assert run.attention() == ["landing"]
    run.orch("merge")
    assert (run.states(), run.result()) == ({"a": "done"}, {"a": "2"})


@sqlite_only
def test_changes_are_made_on_top_of_what_has_landed_meanwhile(repo, team):
    run = Landing(team, repo)
    a = run.start("a", "--review leader")
    question = submit(team, a, {"app.txt": "a\n"})
    run.finish("b", {"app.txt": "b\n"})
    answer(team, question, "changes: Use b")
    assert "Use b" in str(team.refused("unread_messages", a.done_line)["details"])
    assert "<<<<<<<" in a.read("app.txt")
    answer(team, submit(team, a, {"app.txt": "a b\n"}), "approve")
    run.orch("merge")
    assert run.result() == {"app.txt": "a b\n"}


@sqlite_only
def test_an_approval_covers_that_commit_only(repo, team):
    run = Landing(team, repo, "--review", "leader")
    a, b = run.start("a"), run.start("b")
    first = submit(team, a, {"app.txt": "1\n"})
    assert submit(team, a) == first
    second = submit(team, a, {"app.txt": "2\n"})
    team.refused("not_open", f"orch question answer {first} --answer approve")
    answer(team, second, "approve")
    answer(team, submit(team, a, {"app.txt": "3\n"}), "approve")
    answer(team, submit(team, b, {"app.txt": "b\n"}), "approve")
    run.orch("merge")
    b.refused("merge_conflict")
    submit(team, b, {"app.txt": "3\nb\n"})
    run.orch("merge")
    assert run.result() == {"app.txt": "3\n"}


@sqlite_only
def test_other_words_need_another_review_and_a_known_conflict_gets_none(repo, team):
    run = Landing(team, repo, "--review", "Leader")
    a, b = run.start("a"), run.start("b")
    first = submit(team, a, {"app.txt": "a\n"})
    team(f"orch question expire {first} --confirm")
    answer(team, team(a.done_line)["question"]["question_id"], "approve")
    run.orch("merge")
    b.write({"app.txt": "b\n"})
    b.refused("merge_conflict")
    assert [asked["task_id"] for asked in team("orch question list --all")["questions"]] == ["a", "a"]


@sqlite_only
def test_the_agent_that_reviews_a_run_is_given_no_work_that_it_would_have_to_review(team):
    team("orch run edit --run r --review critic")
    team.add("a", "--dispatch")
    team.refused("no_work", "inbox claim --agent critic")
    team.done(team.claim())
    assert team("inbox claim --agent critic")["thread"]["task_id"] == "a.review-1"


def test_a_denied_task_fails_whatever_it_has_to_fall_back_on(repo, team):
    run = Run(team)
    a = run.start("a", "--review human --max-attempts 3 --on-failure skip")
    answer(team, submit(team, a, {"a": "1"}), "deny", "--note", "Wrong idea")
    assert (run.task("a")["status"], run.task("a")["summary"]) == ("failed", "The review was denied by pat: Wrong idea")
    assert run.retry("a").read("a") == "1"


def test_a_role_reviews_in_a_task_of_its_own_and_its_approval_lands_the_work(repo, team):
    run = Landing(team, repo, "--review", "reviewer")
    a = run.start("a", "--body 'Write a'")
    submit(team, a, {"a": "1"})
    assert (run.states(), run.attention()) == ({"a": "blocked", "a.review-1": "dispatched"}, [])
    team.refused("no_work", "inbox claim --agent w --role reviewer")
    team.refused("not_assigned", f"inbox claim --agent w --role '*' --thread {run.task('a.review-1')['thread_id']}")
    first = review(team)
    assert (first.read("a"), first.branch, "Write a" in first.brief) == ("1", None, True)
    judge(team, first, "--verdict", "changes", summary="Make it 2")
    again = run.claim()
    assert (again.thread, "critic has reviewed it, and asks for changes:\nMake it 2" in again.brief) == (a.thread, True)
    submit(team, a, {"a": "2"})
    second = review(team)
    assert (second.read("a"), "Round 1 asked for this: Make it 2" in second.brief) == ("2", True)
    judge(team, second, summary="Fine now.\n\n**VERDICT: Approve**")
    assert (set(run.states().values()), run.result()) == ({"done"}, {"a": "2"})


@sqlite_only
def test_after_three_rounds_with_a_role_a_person_decides(team):
    thread = team.start("a", "--review reviewer")
    for _ in range(3):
        assert team.done(thread)["question"]["to"] == "reviewer"
        judge(team, review(team), "--verdict", "changes")
        team.claim()
    assert team.done(thread)["question"]["to"] == "human"
    assert len(team.states()) == 4


@sqlite_only
@pytest.mark.parametrize(
    "ending",
    [
        "inbox done --agent critic --thread {} --summary 'VERDICT: approve if it is tested'",
        "inbox done --agent critic --thread {} --summary 'VERDICT: approve\nis what I would say if it were good'",
        "inbox fail --agent critic --thread {} --summary no",
        "orch cancel --run r --task a.review-1",
        "orch task skip --run r --task a.review-1",
    ],
)
def test_with_no_verdict_the_question_goes_to_a_person(team, ending):
    question = team.done(team.start("a", "--review reviewer"))["question"]["question_id"]
    team(ending.format(review(team).thread))
    assert [asked["question_id"] for asked in team.status()["awaiting_human"]] == [question]
    answer(team, question, "approve")
    assert team.status()["run"]["status"] == "done"


@pytest.mark.parametrize(
    "ending",
    [
        "orch cancel --run r --task a",
        "orch cancel --run r",
        "orch task skip --run r --task a",
        "orch retry --run r --task a --force",
        "inbox fail --agent w --thread {thread} --summary no",
        "orch question answer {question} --answer approve --confirm",
        "orch question forward {question}",
        "orch question expire {question} --confirm",
    ],
)
def test_a_review_that_needs_no_verdict_any_more_is_called_off(team, ending):
    thread = team.start("a", "--review reviewer")
    question = team.done(thread)["question"]["question_id"]
    reviewing = review(team)
    team(ending.format(thread=thread, question=question))
    assert team.states()["a.review-1"] == "cancelled"
    team.refused(
        "thread_finished", f"inbox done --agent critic --thread {reviewing.thread} --summary s --verdict approve"
    )


@sqlite_only
def test_a_task_can_opt_out_and_only_a_reviewer_gives_a_verdict(team):
    team("orch run edit --run r --review human")
    thread = team.start("a", "--review none")
    team.refused("invalid_input", f"inbox done --agent w --thread {thread} --summary s --verdict approve")
    assert team.done(thread)["task"]["status"] == "done"
    assert team.done(team.start("b"))["question"]["to"] == "human"
