"""The bridge in this process, on a clock that the test moves."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.shell import eventually

from orch_inbox.errors import OrchError
from orch_inbox.runtime.terminal import Display
from orch_inbox.slack import markup
from orch_inbox.slack.bridge import Bridge
from orch_inbox.text import MAX_TEXT
from slack.limits import objects
from slack.mock import ANN, APP_TOKEN, BOB, BOT_TOKEN, STRANGER, buttons, words

TONES = "--option formal=Formal --option casual=Casual --recommend formal"


@pytest.fixture
def told():
    return []


@pytest.fixture
def new_bridge(team, slack, told):
    class Listener(Display):
        def tell(self, kind, subject, text):
            told.append(text)

    def new(**settings):
        ctx = team.context()
        ctx.caller.env, ctx.terminal.display = team.env | slack.env | settings, Listener()
        return Bridge(ctx)

    slack.now = lambda: team.clock.now() / 1000
    return new


@pytest.fixture
def bridge(new_bridge):
    with new_bridge():
        yield


def ask(team, flags=TONES, *more, task="a"):
    line = f"inbox ask --agent {task} --thread {team.start(task, agent=task)} --prompt 'Which tone?' --to human {flags}"
    return team(line, *more)["question"]["question_id"]


def shown(team, question):
    return team(f"orch question show {question}")["question"]


def audit(team):
    return [(event["type"], event["via"]) for event in team("orch audit")["events"]]


def answered(user):
    return "question_answered", f"slack:{user}"


def refused(user):
    return "answer_refused", f"slack:{user}"


def test_a_click_answers_once_and_a_later_one_is_audited(team, slack, bridge, told):
    team(f"inbox ask --agent w --thread {team.start('private')} --prompt 'For the leader'")
    question = ask(team)
    post = slack.post(1)
    assert buttons(post) == {"Formal": "primary", "Casual": None, "Stop": "danger"}
    first, second = slack.click(post, ANN, "Casual"), slack.click(post, ANN, "Formal")
    slack.deliver(first, first, second, second, first)
    slack.shows(1, f"Answered by {ANN} via slack:{ANN}: casual")
    slack.whispered(ANN, "no longer open")
    assert (shown(team, question)["answer"], shown(team, question)["channel_ref"]) == ("casual", post["ts"])
    assert audit(team) == [answered(ANN), refused(ANN)]
    assert (team.states()["a"], buttons(slack.post(1)), len(slack.posts), told) == ("running", {}, 1, [])


def test_two_owners_and_the_cli_race_for_one_answer(team, slack, bridge):
    question = ask(team)
    clicks = [slack.click(slack.post(1), ANN, "Formal"), slack.click(slack.post(1), BOB, "Casual")]
    with ThreadPoolExecutor() as pool:
        delivery = pool.submit(slack.deliver, *clicks)
        team.call(f"orch question answer {question} --answer stop --confirm")
        delivery.result()
    winner = shown(team, question)
    assert (
        winner["answer"] == {f"slack:{ANN}": "formal", f"slack:{BOB}": "casual", "cli": "stop"}[winner["answered_via"]]
    )
    assert [kind for kind, _ in audit(team)] == ["question_answered", "answer_refused", "answer_refused"]
    slack.shows(1, f"via {winner['answered_via']}")


def test_two_open_questions_each_get_their_own_answer(team, slack, bridge):
    first, second = ask(team), ask(team, "", task="b")
    slack.deliver(slack.reply(slack.post(2), BOB, "a &amp;&amp; b"), slack.reply(slack.post(1), ANN, "CASUAL"))
    slack.shows(1, "Answered")
    slack.shows(2, "Answered")
    assert (shown(team, first)["answer"], shown(team, second)["answer"]) == ("casual", "a && b")


def test_a_deadline_parks_the_task_and_a_reopened_question_is_posted_again(team, slack, bridge):
    question = ask(team, f"{TONES} --deadline 1h")
    old = slack.post(1)
    team.passes("2h")
    slack.deliver(slack.click(old, ANN, "Formal"))
    slack.shows(1, "Expired with no answer")
    slack.shows(2, "Task a is parked")
    slack.shows(2, f"orch question force-resume {question} --confirm")
    assert team.states() == {"a": "parked"}

    team(f"orch question force-resume {question} --confirm")
    new = slack.post(3)
    slack.shows(2, "reopened")
    slack.deliver(slack.click(old, BOB, "Formal"), slack.click(new, ANN, "Casual"))
    slack.shows(3, "Answered")
    assert (shown(team, question)["answer"], shown(team, question)["channel_ref"]) == ("casual", new["ts"])
    assert [record for record in audit(team) if "slack" in record[1]] == [refused(ANN), refused(BOB), answered(ANN)]


def test_a_stranger_is_refused_and_audited_once(team, slack, new_bridge):
    question = ask(team)
    with new_bridge():
        click, reply = slack.click(slack.post(1), STRANGER, "Formal"), slack.reply(slack.post(1), STRANGER, "formal")
        slack.deliver(click, reply, click, reply)
        slack.whispered(STRANGER, "only the owners")
    assert shown(team, question)["status"] == "open"
    slack.reply(slack.post(1), ANN, "casual")
    with new_bridge():  # which reads the stranger's reply again
        slack.shows(1, "casual")
        slack.shows(1, "Answered")
    assert audit(team) == [refused(STRANGER), refused(STRANGER), answered(ANN)]


def test_only_what_a_person_wrote_in_the_thread_is_an_answer(team, slack, bridge):
    question = ask(team)
    post = slack.post(1)
    slack.deliver(
        slack.reply(post, ANN, "formal", bot_id="B2"),
        slack.reply(post, ANN, "formal", subtype="message_changed"),
        slack.reply({"ts": "1.000001"}, ANN, "formal"),
        slack.reply(post, ANN, "let me think"),
    )
    slack.whispered(ANN, "not one of the options")
    reply = slack.reply(post, BOB, "Casual", subtype="thread_broadcast")
    slack.deliver(reply, reply)
    assert (shown(team, question)["answer"], audit(team)) == ("casual", [answered(BOB)])


@pytest.mark.parametrize(("multi", "picked", "answer"), [("--multi", ["L3", "L49"], ["o3", "o49"]), ("", ["L7"], "o7")])
def test_a_menu_takes_fifty_options(team, slack, bridge, multi, picked, answer):
    question = ask(team, " ".join([multi, *(f"--option o{n}=L{n}" for n in range(50))]))
    slack.deliver(slack.click(slack.post(1), ANN, "Answer"))
    slack.whispered(ANN, "not taken as an answer")
    slack.deliver(slack.click(slack.post(1), ANN, "Answer", picked))
    assert shown(team, question)["answer"] == answer


def test_a_gate_is_denied_and_withdrawn_questions_lose_their_buttons(team, slack, bridge):
    for task in "abc":
        team.add(task, "--gate Publish? --dispatch")
    slack.deliver(slack.click(slack.post(1), ANN, "Deny"))
    assert team.states()["a"] == "failed"
    late = slack.click(slack.post(3), ANN, "Approve")
    team("orch cancel --run r --task b")
    slack.shows(2, "Withdrawn")
    team("orch cancel --run r")
    team("orch run delete --run r --confirm")
    slack.deliver(late)
    slack.shows(3, "Withdrawn")
    slack.whispered(ANN, "deleted")
    assert not buttons(slack.posts)


def test_what_happened_while_it_was_down_is_caught_up(team, slack, new_bridge):
    first, second = ask(team), ask(team, task="b")
    with new_bridge():
        eventually(lambda: shown(team, second)["channel_ref"])
    for user, text in ((ANN, "hmm"), (ANN, "well"), (BOB, "casual")):
        reply = slack.reply(slack.post(1), user, text)
    slack.reply(slack.post(2), ANN, "casual")
    team(f"orch question answer {second} --answer formal --confirm")
    ask(team, task="c")
    team(f"inbox ask --agent w --thread {team.start('d')} --prompt 'For the leader' --deadline 1m")
    team.passes("2m")
    with new_bridge():
        slack.shows(1, f"Answered by {BOB}")
        slack.shows(2, "Answered by pat via cli")
        slack.shows(3, "task c")
        slack.shows(4, "Task d is parked")
        slack.deliver(reply)  # Slack's own retry
    assert (shown(team, first)["answer"], len(slack.posts)) == ("casual", 4)
    assert [record for record in audit(team) if "slack" in record[1]] == [answered(BOB), refused(ANN)]


def test_a_rate_limit_and_a_lost_reply_neither_lose_nor_repeat_a_post(team, slack, bridge, told):
    slack.faults["chat.postMessage"] += ["429", "lose reply"]
    slack.faults["chat.update"] += ["429"]
    question = ask(team)
    slack.deliver(slack.reply(slack.post(1), ANN, "formal"))  # to a post whose `ts` the bridge was not told
    slack.shows(1, "Answered")
    assert (len(slack.posts), audit(team)) == (1, [answered(ANN)])
    assert shown(team, question)["channel_ref"] == slack.post(1)["ts"]
    assert "chat.postMessage is rate limited; waiting 1s" in told


def test_a_refused_or_deleted_message_holds_up_no_other(team, slack, bridge):
    slack.faults["chat.postMessage"] += ["internal_error", "msg_blocks_too_long"]
    slack.faults["chat.update"] += ["message_not_found"]
    question = ask(team)
    slack.shows(1, "Reply in this thread with an id")
    team(f"orch question answer {question} --answer formal --confirm")
    ask(team, task="b")
    assert buttons(slack.post(2))


def test_a_reply_given_while_the_connection_was_lost_is_read(team, slack, bridge):
    first, second = ask(team), ask(team, task="b")
    eventually(lambda: shown(team, second)["channel_ref"])
    slack.drop()
    slack.reply(slack.post(1), ANN, "casual")
    slack.deliver(slack.click(slack.post(2), BOB, "Formal"))
    slack.shows(1, "Answered")
    assert (shown(team, first)["answer"], shown(team, second)["answer"]) == ("casual", "formal")


def test_an_agents_text_cannot_mention_or_link(team, slack, bridge):
    text = "<!here> <@UANN> <https://example.com|a> @channel \u202e"
    line = "orch question ask --recommend x --prompt"
    question = team(line, text, "--body", text, "--option", f"x={text}")["question"]["question_id"]
    asked = slack.post(1)
    team(f"orch question answer {question} --answer x --confirm --note", text, "--via", text)
    slack.shows(1, "Answered")
    for post in (asked, slack.post(1)):
        texts = [
            each
            for each in objects(post["blocks"])
            if "here" in str(each.get("text")) and isinstance(each["text"], str)
        ]
        assert {each["type"] for each in texts} == {"plain_text"}
        assert not set("<>\u202e") & set("".join([post["text"], *(each["text"] for each in texts)]))
        assert [post[key] for key in ("parse", "mrkdwn", "link_names", "unfurl_links")] == ["none", False, False, False]


def test_the_largest_question_fits_and_says_that_it_was_cut(team, slack, bridge, folder):
    (folder / "prompt").write_text("&" * MAX_TEXT)
    (folder / "body").write_text("😀" * (MAX_TEXT // 4))
    options = [{"id": f"o{n}", "label": f"{n}" + "<" * 490, "description": "d" * 5000} for n in range(50)]
    (folder / "options").write_text(json.dumps(options))
    line = "orch question ask --prompt-file prompt --body-file body --options-json options --multi"
    question = team(line)["question"]["question_id"]
    post = slack.post(1)
    assert f"cut to fit. Read it whole: orch question show {question}" in words(post)
    assert "• o49" in words(post) and buttons(post)
    slack.deliver(slack.reply(post, ANN, ", ".join(option["id"] for option in options)))
    slack.shows(1, "Answered")
    assert len(shown(team, question)["answer"]) == 50


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("edit <http://setup.py|setup.py>", "edit setup.py"),
        (
            "<https://example.com/?a&amp;b> or <https://example.com|this>",
            "https://example.com/?a&b or this (https://example.com)",
        ),
        ("<mailto:a@example.com|a@example.com> <@U1> <#C1|dev>", "a@example.com @U1 #dev"),
        ("&lt;b&gt; &amp;lt;", "<b> &lt;"),
    ],
)
def test_a_reply_is_what_was_typed(sent, typed):
    assert markup.typed(sent) == typed


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("ORCH_SLACK_OWNERS", ""),
        ("ORCH_SLACK_OWNERS", "@ann"),
        ("SLACK_BOT_TOKEN", APP_TOKEN),
        ("SLACK_BOT_TOKEN", f"{BOT_TOKEN}\nmore"),
        ("SLACK_APP_TOKEN", BOT_TOKEN),
        ("SLACK_CHANNEL_ID", BOT_TOKEN),
        ("SLACK_CHANNEL_ID", "C2"),
    ],
)
def test_a_wrong_setting_is_named_and_no_token_is_shown(new_bridge, setting, value):
    with pytest.raises(OrchError) as raised, new_bridge(**{setting: value}):
        pass
    assert raised.value.code == "invalid_input" and setting in raised.value.message
    assert "made-up" not in str(raised.value.view())


def test_no_reply_from_slack_is_not_blamed_on_a_setting(slack, new_bridge):
    slack.faults["auth.test"] += ["lose reply"]
    with pytest.raises(OrchError, match="cannot reach Slack"), new_bridge():
        pass


def test_leaving_stops_every_thread_even_during_a_rate_limit(team, slack, new_bridge):
    before = set(threading.enumerate())
    slack.faults["chat.postMessage"] += ["429"] * 1000
    with new_bridge():
        ask(team)
        eventually(lambda: "chat.postMessage" in slack.calls)
    eventually(lambda: set(threading.enumerate()) <= before)


@pytest.mark.engine("sqlite")
def test_a_reply_sends_a_review_back_with_its_note(team, slack, bridge):
    question = team.done(team.start("a", "--review human"))["question"]["question_id"]
    assert list(buttons(slack.post(1))) == ["Approve", "Ask for changes", "Deny"]
    slack.deliver(slack.reply(slack.post(1), ANN, "Changes: make it shorter"))
    slack.shows(1, f"Answered by {ANN}")
    assert (shown(team, question)["answer"], shown(team, question)["note"]) == ("changes", "make it shorter")
