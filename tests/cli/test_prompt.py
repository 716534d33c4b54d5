"""Questions on a real pseudo-terminal."""

import subprocess

import pytest
from support.shell import reply_of
from support.terminal import Terminal

pytestmark = pytest.mark.engine("sqlite")

ASK = "orch question ask --prompt 'Which one?' --option a=Apple --option b=Banana --recommend b"


def test_the_prompt_wins_the_race(shell):
    terminal = Terminal(shell, f"{ASK} --wait --json", stdout=subprocess.PIPE)
    terminal.expect("Choose:")
    assert "[recommended]" in terminal.text
    terminal.type("cherry")
    terminal.expect("Choose:", times=2)
    terminal.type("2")
    question = reply_of(terminal.process)["data"]["question"]
    assert (question["answer"], question["answered_via"]) == ("b", "terminal")
    shell.refused("not_open", 1, f"orch question answer {question['question_id']} --answer a --confirm")


def test_a_prompt_that_lost_closes_itself_and_says_who_answered(shell):
    asker = Terminal(shell, f"{ASK} --wait")
    asker.expect("Choose:")
    picker = Terminal(shell, "orch question answer")
    picker.expect("Choose:")
    [question] = shell("orch question list")["questions"]
    shell(f"orch question answer {question['question_id']} --answer apple --via slack:U1 --confirm")
    assert (asker.end(), picker.end()) == (0, 1)
    assert "by U1 via slack:U1" in asker.text
    assert "by U1 via slack:U1" in picker.text


def test_picking_answers_the_oldest_question_and_is_the_confirmation(shell):
    first = shell(f"{ASK} --multi")["question"]["question_id"]
    shell("orch question ask --prompt Later?")
    terminal = Terminal(shell, "orch question answer")
    terminal.expect("Choose one or more:")
    terminal.type("1 2")
    assert terminal.end() == 0
    assert shell(f"orch question show {first}")["question"]["answer"] == ["a", "b"]
    assert len(shell.run("orch audit --jsonl").stdout.splitlines()) == 1


def test_nothing_prompts_without_a_terminal(shell):
    shell.refused("timeout", 3, f"{ASK} --wait --timeout 0.1", input=b"a\n")
    shell.refused("invalid_input", 2, "orch question answer", input=b"a\n")


def test_asking_for_changes_asks_what_they_are(shell):
    thread = shell("orch task add --run r --task a --review human --dispatch")["task"]["thread_id"]
    shell("inbox claim --agent w")
    shell(f"inbox done --agent w --thread {thread} --summary ok")
    terminal = Terminal(shell, "orch question answer")
    terminal.expect("Choose:")
    terminal.type("2")
    terminal.expect("What must change:")
    terminal.type("Say: less")
    assert terminal.end() == 0
    assert "asks for changes:\nSay: less" in shell("inbox claim --agent w")["brief"]
