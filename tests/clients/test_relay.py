"""`--relay`, as any adapter would use it."""

import json

import pytest

REQUEST = "inbox guard request --command 'git push' --relay --json"


@pytest.fixture(autouse=True)
def installed(bare_shell, repo):
    bare_shell("inbox guard install --client claude")


def test_a_line_that_is_no_answer_is_asked_again(bare_shell):
    wrong = [b"approve", b'"approve"', b'{"approve": 1}', b"[]", b'["maybe"]', b'["approve", "deny"]', b"\xff", b""]
    finished = bare_shell.run(REQUEST, input=b"\n".join([*wrong, b'["approve"]']))
    assert json.loads(finished.stdout)["data"]["decision"] == "approved"
    assert ["error" in json.loads(line) for line in finished.stderr.splitlines()] == [False] + [True] * len(wrong)


@pytest.mark.parametrize("given", [b"", b'["appr'])
def test_closed_stdin_cancels_the_request(bare_shell, given):
    assert json.loads(bare_shell.run(REQUEST, input=given).stdout)["error"]["details"]["cause"] == "cancelled"
    assert [question["status"] for question in bare_shell("orch question list --all")["questions"]] == ["withdrawn"]
