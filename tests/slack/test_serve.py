"""Real `orch serve --slack` processes, killed at the worst moments."""

import signal

import pytest
from support.shell import PATIENCE, asset, eventually, reply_of

from slack.mock import ANN

SERVE = f"{asset('orch')} serve --slack --port 0 --json"


@pytest.fixture
def serve(shell, slack):
    return lambda: shell.start(SERVE, env=shell.env | slack.env)


def kill(process, slack):
    process.kill()
    process.communicate(timeout=PATIENCE)
    eventually(lambda: not slack.connections)


def test_crashes_lose_and_repeat_neither_the_post_nor_the_answer(shell, slack, serve):
    slack.faults["chat.postMessage"] += ["hang"]
    slack.faults["chat.update"] += ["429"] * 1000
    asker = shell.start("orch question ask --run r --prompt 'Which account?' --wait --json")
    first = serve()
    eventually(slack.hanging.is_set)  # Slack has the post, and the bridge does not know it
    kill(first, slack)
    reply = slack.reply(slack.post(1), ANN, "The main one")

    second = serve()
    question = reply_of(asker)["data"]["question"]
    assert (question["answer"], question["channel_ref"]) == ("The main one", slack.post(1)["ts"])
    kill(second, slack)  # the answer is in, and the message does not say so yet
    slack.faults.clear()

    third = serve()
    slack.deliver(reply)
    slack.shows(1, f"Answered by {ANN}")
    assert len(slack.posts) == 1
    assert [(e["type"], e["actor"]) for e in shell("orch audit")["events"]] == [("question_answered", ANN)]
    third.send_signal(signal.SIGTERM)
    output = b"".join(third.communicate(timeout=PATIENCE))
    assert b"made-up" not in output and b"Traceback" not in output


def test_a_guarded_command_is_approved_with_a_click(repo, shell, slack, serve):
    shell("inbox guard install --client claude")
    serve()
    request = shell.start("inbox guard request --command 'git push' --json")
    slack.shows(1, "Command: git push")
    slack.deliver(slack.click(slack.post(1), ANN, "Approve"))
    approval = reply_of(request)["data"]
    assert (approval["decision"], approval["answered_by"]) == ("approved", ANN)


def test_it_refuses_to_start_with_no_owners(shell, slack):
    env = shell.env | slack.env | {"ORCH_SLACK_OWNERS": ""}
    assert "ORCH_SLACK_OWNERS" in shell.refused("invalid_input", 2, "orch serve --slack --port 0", env=env)["message"]
    assert not slack.calls
