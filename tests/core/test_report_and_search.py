"""What a person back from lunch asks: what happened, and where."""

import pytest
from support.code import Run


def found(team, *words):
    return [(match["task_id"], match["kind"]) for match in team("orch search", *words)["matches"]]


def test_search_finds_words_of_every_kind_in_any_case(team):
    thread = team.start("a", """--body 'Fix the "Größe" of 100% of login_page'""")
    team(f"inbox send --agent w --thread {thread} --body 'The login is slow'")
    question = team(f"inbox ask --agent w --thread {thread} --prompt 'Which LOGIN?'")["question"]["question_id"]
    team(f"orch question answer {question} --answer 'The old one'")
    team.done(thread, "--concern 'Login is untested'")
    team("orch run create --run other")
    team("orch task add --run other --task b --title 'Page for login'")
    assert sorted(found(team, "login")) == [
        *(("a", kind) for kind in ("message", "question", "result", "task")),
        ("b", "task"),
    ]
    assert found(team, "page login", "--run", "other") == [("b", "task")]
    assert found(team, '"größe" 100%') == [("a", "task")]
    assert found(team, "body") == found(team, "l%n") == found(team, "lo_in") == []
    assert team("orch search login --limit 2")["more"]
    team.refused("invalid_input", "orch search")


def test_search_and_report_know_the_files_that_a_task_changed(repo, team, monkeypatch):
    run = Run(team)
    run.finish("a", {"src/api.py": "1", "src2": "1"}, "--title 'Add the endpoint'")
    run.finish("b", {"src2": "2"})
    (repo / "src").mkdir()
    assert found(team, "--file", "./src/api.py") == found(team, "--file", "src/") == [("a", "file")]
    assert found(team, "endpoint", "--file", "src2") == [("a", "task")]
    monkeypatch.chdir(repo / "src")
    assert found(team, "--file", ".") == [("a", "file")]
    assert [task["files"] for task in run.orch("report")["tasks"]] == [["src/api.py", "src2"], ["src2"]]


def test_a_report_groups_failures_and_never_gives_0_for_what_is_unknown(team):
    for task, why in {"a": "Timed out\nafter 3 s in a", "b": "Timed out\nafter 4 s in b", "c": "<b>|x"}.items():
        team(f"inbox fail --agent w --thread {team.start(task, '--on-failure skip' * (task == 'b'))} --summary", why)
    report = team("orch report --markdown")
    assert [failure["tasks"] for failure in report["failures"]] == [["a", "b"], ["c"]]
    assert report["totals"] == {"cost_usd": None, "input_tokens": None, "output_tokens": None, "seconds": 0}
    assert "| c | failed | unknown | \\<b\\>\\|x |  |" in report["markdown"]


@pytest.mark.engine("sqlite")
def test_a_run_that_is_done_without_some_tasks_says_so(shell):
    for task in "ab":
        shell(f"orch task add --run r --task {task}")
    shell("orch task skip --run r --task a")
    shell("orch cancel --run r --task b")
    assert shell("orch wait --run r")["run"]["without"] == {"skipped": 1, "cancelled": 1}
    for line in ("status", "run list", "run show --run r", "report", "report --markdown", "watch --run r"):
        assert "done, with 1 skipped, 1 cancelled" in shell.run(f"orch {line}").stdout
