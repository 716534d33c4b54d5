"""What a night brings, with each real client: limits, hangs, kills, refusals and questions."""

from itertools import pairwise
from pathlib import Path

import pytest
from clients.model import Call, Hang, Limit, Overloaded, Refuse, Request, Say, ScriptedModel, Shell, Tokens
from clients.project import Project, reply_of
from support.shell import eventually

pytestmark = pytest.mark.clients
slow = pytest.mark.slow
every_client = pytest.mark.parametrize(
    "client", ["claude", *(pytest.param(name, marks=slow) for name in ("codex", "pi", "opencode"))], indirect=True
)
sandboxed = pytest.mark.parametrize("client", ["claude", pytest.param("codex", marks=slow)], indirect=True)
only_claude = pytest.mark.parametrize("client", ["claude"], indirect=True)

ALLOW = ("--allow", "echo *", "--allow", "touch *", "--allow", "sleep *")
DONE = Say("STATUS: DONE")
GREET, REPORT = Shell("echo hello > hello.txt"), Shell("inbox done --summary Greeted")


def attempts(project: Project, task: str = "greet") -> list[str]:
    return [a["reason"] or a["status"] for a in project.orch("task", "show", "--run", "r", "--task", task)["attempts"]]


def assert_counted(project: Project, model: ScriptedModel) -> None:
    totals = project.orch("report", "--run", "r")["totals"]
    assert (totals["input_tokens"], totals["output_tokens"]) == (model.sent.input, model.sent.output)
    assert model.sent != Tokens()
    assert (totals["cost_usd"] is None) == (project.client.name == "codex")


@every_client
def test_a_batch_outlives_a_limit_a_server_error_and_a_hang(project: Project, model: ScriptedModel) -> None:
    for task in "abc":
        project.add_code_task(task=task)
    model.script = [GREET, DONE]
    later = [Overloaded(), Hang()]

    def weather(request: Request) -> Limit | Overloaded | Hang | None:
        if len(project.turns_that_met_an_outage()) < 4:
            return Limit(1)
        return later.pop(0) if later and request.steps_taken else None

    model.before = weather
    idle = "25" if project.client.name == "opencode" else "8"
    loops = [project.start_loop("--drain", "--idle-timeout", idle, *ALLOW) for _ in range(2)]
    eventually(lambda: "limited" in [item["kind"] for item in project.orch("status")["attention"]])
    assert all(reply_of(loop, 240)["ok"] for loop in loops)

    for task in "abc":
        *earlier, last = attempts(project, task)
        assert (set(earlier) <= {"released"}, last) == (True, "done")
    assert not later
    first, second, *probes = project.turns_that_met_an_outage()[:4]  # both loops may have begun before the limit
    assert all(
        later[0] >= earlier[1] for earlier, later in pairwise([max(first, second, key=lambda turn: turn[1]), *probes])
    )
    assert_counted(project, model)


@every_client
def test_the_conversation_goes_on_with_only_the_news(project: Project, model: ScriptedModel) -> None:
    project.orch("run", "create", "--run", "l", "--land")
    project.orch(
        "task", "add", "--run", "l", "--task", "t", "--body", "Greet.", "--check", "test -e more", "--dispatch"
    )

    def while_another_lands(_: Request) -> Say:
        project.orch("task", "add", "--run", "l", "--task", "other", "--to", "hand", "--dispatch")
        claimed = project.inbox("claim", "--agent", "hand")
        Path(claimed["workspace"]["path"], "hello.txt").write_text("hi\n")
        project.inbox("done", "--agent", "hand", "--thread", claimed["thread"]["thread_id"], "--summary", "Said hi")
        return DONE

    model.script = [
        *(GREET, DONE),
        *(Shell("touch more"), Shell("inbox ask --prompt 'Which word?'"), Say("I wait.")),
        *(Say("That was all."), while_another_lands),
        *(Shell("echo hi hello > hello.txt"), REPORT, Say("Bye.")),
    ]
    loop = project.start_loop("--drain", "--run", "l", *ALLOW)
    [question] = eventually(lambda: project.orch("question", "list")["questions"])
    eventually(lambda: len(model.requests) == 5 and not project.is_running_a_command())
    project.orch("question", "answer", question["question_id"], "--answer", "Hello")
    assert reply_of(loop, 180)["data"]["counts"]["done"] == 1

    *_, brief, check, answer, reminder, conflict = model.requests[-1].user_messages
    assert "# Task t of run l" in brief and model.requests[-1].prompt.count("# Task t") == 1
    assert "`test -e more` exited 1" in check and "answered: Hello" in answer and "without reporting" in reminder
    assert "other: Said hi (hello.txt)" in conflict
    assert project.git("show", "orch/l/result:hello.txt") == "hi hello"
    totals = project.orch("report", "--run", "l")["totals"]
    assert (totals["input_tokens"], totals["output_tokens"]) == (model.sent.input, model.sent.output)
    lines = project.orch("logs", "--run", "l", "--task", "t")["lines"]
    assert "Bye." in lines and any(line.startswith("$ ") and "touch more" in line for line in lines)


@every_client
@pytest.mark.parametrize("killed", ["client", "loop"])
def test_tokens_are_counted_across_a_kill_and_a_retry(project: Project, model: ScriptedModel, killed: str) -> None:
    project.add_code_task("--max-attempts", "2")
    model.script = [GREET, Shell("touch more"), Hang()]
    loop = project.start_loop("--drain", "--lease", "1", *ALLOW)
    eventually(lambda: len(model.requests) == 3)
    assert eventually(lambda: project.orch("status")["live"][0]["usage"]["output_tokens"])
    model.script[2] = DONE
    if killed == "loop":
        loop.kill()
        loop.communicate()
        loop = project.start_loop("--drain", *ALLOW)
    else:
        project.kill_its_client(loop)
    assert reply_of(loop)["ok"]
    assert attempts(project) == ["released" if killed == "loop" else "exit", "done"]
    assert_counted(project, model)
    assert len(model.requests) == (4 if killed == "loop" else 6), "only a new attempt begins the conversation again"


@sandboxed
def test_it_builds_and_cannot_write_outside_its_folders(project: Project, model: ScriptedModel, scratch: Path) -> None:
    project.add_code_task()
    build = Shell("""for n in 1 2; do python3 -c "open('built-$n', 'w')"; done""")
    model.script = [build, Shell(f"touch '{scratch}/outside' '{project.folder}/outside'"), REPORT, Say("Bye.")]

    thread = project.work_once()

    assert project.git("ls-tree", "--name-only", thread["commit"]).split() == ["README", "built-1", "built-2"]
    assert "Read-only file system" in model.tool_results[1]
    assert not [*scratch.glob("outside"), *project.folder.glob("outside")]


@pytest.mark.parametrize("client", ["claude", pytest.param("opencode", marks=slow)], indirect=True)
def test_with_no_sandbox_only_what_is_allowed_runs(project: Project, model: ScriptedModel) -> None:
    (Path(project.env["HOME"]) / "bin/bwrap").unlink(missing_ok=True)
    project.env["PATH"] = project.env["PATH"].replace(":/bin:/usr/bin", f":{project.without('bwrap')}")
    project.add_code_task()
    build, other = """python3 -c "open('built', 'w')\"""", "python3 -c 1; perl -e 'open F, q(>other)'"
    model.script = [Shell(build), Shell(other), REPORT, Say("Bye.")]

    thread = project.work_once("--allow", "python3 *")

    assert project.git("ls-tree", "--name-only", thread["commit"]).split() == ["README", "built"]
    assert project.orch("report", "--run", "r")["denied"] == [{"task_id": "greet", "command": other}]


@every_client
@pytest.mark.parametrize(
    "refusal",
    [
        Refuse(401, "Incorrect API key provided.", "authentication_error"),
        pytest.param(Refuse(404, "The model `x` does not exist.", "not_found_error"), marks=slow),
    ],
    ids=["login", "model"],
)
def test_a_fault_that_waiting_cannot_mend_stops_the_loop(
    project: Project, model: ScriptedModel, refusal: Refuse
) -> None:
    project.add_code_task()
    model.script = [refusal]
    assert reply_of(project.start_loop("--drain"))["error"]["code"] == "cannot_start"
    assert attempts(project) == ["released", "pending"]


@only_claude
def test_a_limit_with_a_known_reset_is_waited_out_until_then(project: Project, model: ScriptedModel) -> None:
    project.add_code_task()
    model.script = [GREET, Limit(7200)]
    loop = project.start_loop("--drain")
    [item] = eventually(lambda: project.orch("status")["attention"])
    assert (item["kind"], "in 1h59m" in item["summary"] or "in 2h" in item["summary"]) == ("limited", True)
    model.script[1] = DONE
    project.orch("resume", "--run", "r")
    assert reply_of(loop)["ok"]
    assert "Your thread has a new id" in model.requests[-1].user_messages[-1]
    assert project.git("show", f"{project.orch('merge', '--run', 'r')['branch']}:hello.txt") == "hello"


@only_claude
def test_a_budget_stops_the_work_until_a_person_grants_more(project: Project, model: ScriptedModel) -> None:
    project.orch("run", "edit", "--run", "r", "--max-cost", "0.001")
    for task in "ab":
        project.add_code_task(task=task)
    model.script = [GREET, Say("I forget to report."), DONE]
    loop = project.start_loop("--drain")
    for requests in (2, 3):
        [question] = eventually(lambda: project.orch("question", "list")["questions"])
        eventually(lambda: not project.is_running_a_command())
        assert (question["kind"], len(model.requests)) == ("budget", requests)
        project.orch(
            "question",
            "answer",
            question["question_id"],
            "--answer",
            "approve" if requests == 2 else "deny",
            "--confirm",
        )
    assert reply_of(loop)["error"]["code"] == "needs_leader"
    assert (attempts(project, "a"), attempts(project, "b"), len(model.requests)) == (["done"], ["pending"], 3)


@only_claude
def test_claude_reports_through_mcp(project: Project, model: ScriptedModel) -> None:
    project.add_code_task()
    model.script = [GREET, Call("mcp__inbox__done", {"summary": "Through MCP"}), Say("Bye.")]
    servers = '{"mcpServers": {"inbox": {"command": "inbox", "args": ["mcp"]}}}'

    thread = project.work_once("--", "--mcp-config", servers, "--allowedTools", "mcp__inbox")

    assert (thread["status"], thread["summary"]) == ("done", "Through MCP")
