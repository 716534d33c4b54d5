"""A message is read before the task ends."""

import pytest
from support.code import Run
from support.shell import BIN

pytestmark = pytest.mark.usefixtures("repo")
sqlite = pytest.mark.engine("sqlite")


def bodies(error):
    return [message["body"] for message in error["details"]["messages"]]


@pytest.mark.parametrize("mode", ["code", "analysis"])
def test_the_refusal_shows_the_messages_so_the_next_done_goes_through(team, mode):
    run = Run(team)
    a = run.start("a", mode=mode)
    a.write({"new.txt": "work\n"})
    for body in ("Use tabs", "And no semicolons"):
        run.orch("send --task a --body", body)
    assert bodies(a.refused("unread_messages")) == ["Use tabs", "And no semicolons"]
    run.orch("send --task a --body 'One more thing'")
    assert bodies(a.refused("unread_messages")) == ["One more thing"]
    assert a.done()["task"]["concerns"] == []


@sqlite
def test_a_refusal_that_never_arrived_has_shown_nothing(team):
    run = Run(team)
    a = run.start("a", mode="analysis")
    run.orch("send --task a --body 'Use tabs'")
    team.call(a.done_line, lose_reply=True)
    assert bodies(a.refused("unread_messages")) == ["Use tabs"]
    a.done()


@sqlite
def test_a_message_that_comes_while_the_checks_run_is_read_too(team, tmp_path):
    run = Run(team)
    send = f"env -u ORCH_AGENT -u ORCH_THREAD '{BIN}/orch' send --run s --task a --body 'Use tabs'"
    a = run.start("a", "--check", f"test -e {tmp_path}/sent || {{ {send} && touch {tmp_path}/sent; }}")
    a.write({"new.txt": "work\n"})
    assert bodies(a.refused("unread_messages")) == ["Use tabs"]
    assert a.delivers() == {"new.txt": "work\n"}


@sqlite
@pytest.mark.parametrize("how", ["in the brief", "shown by progress", "from another worker", "failing"])
def test_other_messages_hold_nothing_up(team, how):
    run = Run(team)
    run.add("a", mode="analysis")
    if how == "in the brief":
        run.orch("send --task a --body 'Use tabs'")
    a = run.claim()
    if how == "from another worker":
        team(f"inbox send --agent peer --thread {a.thread} --body Hello")
    elif how != "in the brief":
        run.orch("send --task a --body 'Use tabs'")
    if how == "shown by progress":
        team(f"inbox progress --agent w --thread {a.thread}")
    assert (a.fail() if how == "failing" else a.done())["task"]["concerns"] == []
