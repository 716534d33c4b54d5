"""`inbox work --client` with the real programs."""

import os
import re
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pytest
from clients.model import Refuse, Request, Say, ScriptedModel, Shell
from clients.programs import MODELS
from clients.project import TIMEOUT, Project, reply_of

pytestmark = pytest.mark.clients
only_pi = pytest.mark.parametrize("client", ["pi"], indirect=True)
only_codex = pytest.mark.parametrize("client", ["codex"], indirect=True)

GREET = Shell("echo hello > hello.txt")


def done_as_the_brief_says(request: Request) -> Shell:
    return Shell(re.findall("`(inbox done .*?)`", request.prompt)[0])


def test_completes_a_code_task_through_inbox_done(project: Project, model: ScriptedModel) -> None:
    project.add_code_task("--check", "test -s hello.txt")
    model.script = [Shell("command -v inbox"), done_as_the_brief_says, GREET, done_as_the_brief_says, Say("Bye.")]

    thread = project.work_once()

    found, too_early, _, accepted = model.tool_results
    assert f"{project.folder}/.orch/bin/" in found
    assert "check_failed" in too_early
    assert thread["commit"] in accepted
    assert thread["status"] == "done"
    assert project.git("show", f"{thread['commit']}:hello.txt") == "hello"
    assert project.git("status", "--porcelain") == ""


def test_reports_by_a_status_line_with_the_model_of_its_tier(project: Project, model: ScriptedModel) -> None:
    project.add_code_task("--tier", "heavy")
    model.script = [GREET, Say("Wrote the greeting.\nSTATUS: DONE")]

    thread = project.work_once("--model", f"heavy={MODELS[1]}")

    assert (thread["status"], thread["summary"]) == ("done", "Wrote the greeting.")
    assert project.git("show", f"{thread['commit']}:hello.txt") == "hello"
    assert {request.body["model"] for request in model.requests} == {MODELS[1]}


def test_without_a_report_it_fails_and_keeps_the_work(project: Project, model: ScriptedModel) -> None:
    project.add_code_task()
    model.script = [GREET, Shell("echo; echo STATUS: DONE"), *[Say("That was easy.")] * 3]

    thread = project.work_once("--", "--model", MODELS[1])

    assert (thread["status"], thread["reason"]) == ("failed", "no_report")
    assert "That was easy." in thread["summary"]
    assert project.git("show", f"{thread['commit']}:hello.txt") == "hello"
    assert {request.body["model"] for request in model.requests} == {MODELS[1]}


@only_codex
def test_sandbox_is_on_and_the_loop_commits(project: Project, model: ScriptedModel, scratch: Path) -> None:
    del project.env["ORCH_CACHE"]  # as installed: unpacked in a home that the sandbox keeps read-only
    project.add_code_task()
    forbidden = [project.folder / ".git/written", project.folder / "written", scratch / "written"]
    writes = [Shell("git add hello.txt"), Shell("touch .git"), *(Shell(f"touch '{path}'") for path in forbidden)]
    model.script = [GREET, *writes, done_as_the_brief_says, Say("Bye.")]

    thread = project.work_once()

    assert ["Read-only file system" in result for result in model.tool_results[1:-1]] == [True] * len(writes)
    assert not any(path.exists() for path in forbidden)
    assert thread["status"] == "done"
    assert project.git("show", f"{thread['commit']}:hello.txt") == "hello"


@only_pi
def test_having_no_provider_stops_the_loop(project: Project) -> None:
    (project.client.settings / "models.json").unlink()
    assert_stops_and_hands_back(project, "No API key found")


@only_codex
def test_having_no_key_stops_the_loop(project: Project) -> None:
    with open(project.client.settings / "config.toml", "a") as config:
        config.write('env_key = "MOCK_KEY"\n')
    assert_stops_and_hands_back(project, "Missing environment variable: `MOCK_KEY`")


def test_another_error_fails_only_the_task(project: Project, model: ScriptedModel) -> None:
    project.add_code_task()
    model.script = [Shell("echo 'GET /login: 401 Unauthorized, not logged in'"), Refuse(400, "Malformed.")]

    thread = project.work_once()

    assert (thread["status"], thread["reason"]) == ("failed", "exit")
    assert "Malformed." in thread["summary"]


def test_sigkill_of_the_loop_leaves_no_process(project: Project, model: ScriptedModel) -> None:
    project.add_code_task()
    model.script = [Shell("trap '' TERM HUP; sleep 300 & sleep 300; true")]

    with project.start_loop() as loop:
        try:
            assert eventually(lambda: list(processes_of(project).values()).count("sleep") == 2, TIMEOUT)
            loop.kill()
            assert eventually(lambda: not processes_of(project), 10), processes_of(project)
        finally:
            for pid in processes_of(project):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def assert_stops_and_hands_back(project: Project, cause: str) -> None:
    project.add_code_task()

    reply = reply_of(project.start_loop("--drain"))

    assert not reply["ok"], reply
    assert reply["error"]["code"] == "cannot_start"
    assert cause in reply["error"]["message"]
    attempts = project.orch("task", "show", "--run", "r", "--task", "greet")["attempts"]
    assert [attempt["reason"] for attempt in attempts if attempt["claimed_by"]] == ["released"]
    assert project.inbox("claim", "--agent", "other")["thread"]["task_id"] == "greet"


def processes_of(project: Project) -> dict[int, str]:
    """Names by id. Only what this test started has its scratch home, whatever group or namespace it moved to."""
    mark, found = f"HOME={project.env['HOME']}".encode(), {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (folder / "environ").read_bytes().split(b"\0"):
                found[int(folder.name)] = (folder / "comm").read_text().strip()
    return found


def eventually(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return met
