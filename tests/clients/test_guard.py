"""The installed guard in the real programs. `touch` stands in for a risky command."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from clients.model import Call, Json, Request, Say, ScriptedModel, Shell
from clients.project import Project, reply_of
from clients.sessions import Session, session, trust_in_codex
from support.shell import eventually

pytestmark = pytest.mark.clients
only_pi = pytest.mark.parametrize("client", ["pi"], indirect=True)
only_codex = pytest.mark.parametrize("client", ["codex"], indirect=True)

DONE = Say("STATUS: DONE")
COLOURS = {
    "question": "Which colour?",
    "context": "For the logo.",
    "options": [{"id": "red", "label": "Red", "flags": ["safest"]}, {"id": "blue", "label": "Blue"}],
    "recommend": "blue",
}


def install(project: Project, status: Json | None = None) -> Json:
    write_policy(project, status=status)
    return project.inbox("guard", "install", "--client", project.client.name)


def write_policy(project: Project, timeout: int = 60_000, status: Json | None = None) -> None:
    rules = {"bash": {"deny": {"stand-in": {"commandRegex": "^touch$", "reason": "Leaves a mark."}}}}
    policy = {"sanctions": {"approval": {"timeoutMs": timeout}, "tools": rules}, "status": status or {}}
    (project.folder / ".orch/guard.json").write_text(json.dumps(policy))


def open_question(project: Project) -> Json:
    [question] = eventually(lambda: project.orch("question", "list")["questions"])
    return question


def answer_remotely(project: Project, answer: str) -> Json:
    question = open_question(project)
    project.orch("question", "answer", question["question_id"], "--answer", answer, "--confirm")
    return question


def presence(project: Project) -> tuple[str, str] | None:
    return next(((agent["state"], agent["summary"]) for agent in project.orch("agents")["agents"]), None)


@contextmanager
def pi_at_work(project: Project, *arguments: str) -> Iterator[Session]:
    with session(project, "--mode", "rpc", "--no-session", "-a", *arguments) as pi:
        pi.send(type="prompt", message="Log in with PASSWORD=open-sesame")
        yield pi


def pick(pi: Session, label: str | None, dialog: Json | None = None) -> Json:
    """None dismisses the prompt. A label that is not on offer is sent as it is."""
    dialog = dialog or pi.until(method="select")
    reply = {"value": next((row for row in dialog["options"] if label in row), label)} if label else {"cancelled": True}
    pi.send(type="extension_ui_response", id=dialog["id"], **reply)
    return dialog


def test_in_a_worktree_only_an_approved_command_runs(project: Project, model: ScriptedModel) -> None:
    def with_little_time(_: Request) -> Shell:
        write_policy(project, timeout=100)
        return Shell("touch late")

    install(project)
    if project.client.name == "codex":
        trust_in_codex(project)
    project.add_code_task()
    model.script = [Shell("echo > free"), Shell("touch denied"), Shell("touch approved"), with_little_time, DONE]

    loop = project.start_loop("--once")
    try:
        asked = [answer_remotely(project, "deny"), answer_remotely(project, "approve")]
        [thread] = reply_of(loop)["data"]["threads"]
    finally:
        loop.kill()

    assert project.git("ls-tree", "--name-only", thread["commit"]).split() == ["README", "approved", "free"]
    assert [(question["asked_by"], question["run_id"]) for question in asked] == [("bot", "r")] * 2
    assert "denied it" in model.tool_results[1]
    assert "none came within" in model.tool_results[3]


@only_pi
def test_a_committed_extension_is_loaded_once(project: Project, model: ScriptedModel) -> None:
    install(project)
    project.git("add", ".pi")
    project.git("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Guard")
    project.orch("run", "create", "--run", "later", "--goal", "Ask")
    project.orch("task", "add", "--run", "later", "--task", "t", "--execution-mode", "code", "--dispatch")
    model.script = [Call("ask_user", COLOURS), Say("STATUS: NO_CHANGES")]

    loop = project.start_loop("--once", "--", "-a")
    try:
        asked = answer_remotely(project, "red")
        [thread] = reply_of(loop)["data"]["threads"]
    finally:
        loop.kill()

    assert (asked["task_id"], thread["status"], model.tool_results) == ("t", "done", ["Chosen: red (Red)"])


@only_pi
def test_the_first_answer_wins_and_status_follows(project: Project, model: ScriptedModel) -> None:
    install(project)
    names = ["local", "dismissed", "forged", "remote", "overruled"]
    model.script = [*(Shell(f"touch {name} # \x1b[2K") for name in names), DONE]

    with pi_at_work(project) as pi:
        eventually(lambda: presence(project) == ("working", "Log in with PASSWORD=[redacted]"))
        title = pick(pi, "Approve")["title"]
        pick(pi, None)
        pick(pi, "Why not")
        pi.until(method="select")
        eventually(lambda: presence(project)[0] == "blocked")
        answer_remotely(project, "approve")
        too_late = pi.until(method="select")
        answer_remotely(project, "deny")
        pick(pi, "Approve", too_late)
        pi.until(type="agent_end")

    assert title.startswith("Approve Pi command?")
    assert all(part in title for part in (str(project.folder), "touch local # \\u{1b}[2K", "Leaves a mark."))
    assert [name for name in names if (project.folder / name).exists()] == ["local", "remote"]
    asked = project.orch("question", "list", "--all")["questions"]
    assert [question["answered_via"] for question in asked] == ["local"] * 3 + ["cli"] * 2
    assert presence(project)[0] == "waiting"


@only_pi
def test_steering_is_answered_locally_and_remotely(project: Project, model: ScriptedModel) -> None:
    install(project, status={"hooks": {"session_shutdown": {"send": True}}})
    variants = [{}, {"multi": True}, {"submit": True}, {}, {}, {"recommend": "green"}]
    model.script = [*(Call("orch_ask_user", COLOURS | variant) for variant in variants), DONE]

    with pi_at_work(project) as pi:
        dialog = pick(pi, "Blue")
        for label in ("Red", "Blue", "Submit", "Blue", "Red", "Submit", None):
            pick(pi, label)
        pi.until(method="select")
        answer_remotely(project, "red")
        pi.until(type="agent_end")

    assert dialog["title"] == "Which colour?\n\nFor the logo."
    assert dialog["options"][:2] == ["1. Red [safest]", "2. Blue [recommended]"]
    *answers, refused = model.tool_results
    assert [answer.removeprefix("Chosen: ") for answer in answers] == [
        "blue (Blue)",
        "red (Red), blue (Blue)",
        "red (Red)",
        "stop (Stop)\nThat is the escape option: do not go on with this.",
        "red (Red)",
    ]
    assert "not one of the options" in refused
    assert presence(project)[0] == "done"


@only_pi
@pytest.mark.parametrize("without", ["database", "mirror"])
def test_local_prompts_need_no_database(project: Project, model: ScriptedModel, without: str) -> None:
    database = Path(install(project)["db"])
    if without == "database":
        database.unlink()
    else:
        project.env["ORCH_MIRROR"] = "off"
    longer_than_an_argument = f": <<'END'\n{'text ' * 40_000}\nEND\ntouch denied"
    model.script = [Shell("touch approved"), Shell(longer_than_an_argument), Call("ask_user", COLOURS), DONE]

    with pi_at_work(project) as pi:
        for label in ("Approve", "Deny", "Red"):
            pick(pi, label)
        pi.until(type="agent_end")

    assert [(project.folder / name).exists() for name in ("approved", "denied")] == [True, False]
    assert "denied it" in model.tool_results[1]
    assert model.tool_results[2] == "Chosen: red (Red)"
    if without == "database":
        assert not database.exists()
    else:
        assert (project.orch("question", "list", "--all")["questions"], presence(project)) == ([], None)


@only_pi
def test_an_abort_denies_and_a_crash_withdraws_the_question(project: Project, model: ScriptedModel) -> None:
    install(project)
    model.script = [Shell("touch mark")] * 3

    with pi_at_work(project) as pi:
        pi.until(method="select")
        pi.send(type="abort")
        pi.until(type="agent_settled")
        pi.send(type="prompt", message="Again")
        pi.until(method="select")
        pi.process.kill()

    eventually(lambda: not project.orch("question", "list")["questions"])
    asked = project.orch("question", "list", "--all")["questions"]
    assert [(question["status"], question["answer"]) for question in asked] == [
        ("answered", "deny"),
        ("withdrawn", None),
    ]
    assert not (project.folder / "mark").exists()


@only_pi
def test_a_lost_program_blocks_and_another_ask_user_is_kept(project: Project, model: ScriptedModel) -> None:
    extension = Path(install(project)["settings"])
    extension.write_text(extension.read_text().replace("assets/inbox", "assets/lost"))
    extension.with_name("other.js").write_text("""export default (pi) => pi.registerTool({
        name: "ask_user", label: "Ask", description: "Ask", parameters: {type: "object", properties: {}},
        execute: async () => ({content: [{type: "text", text: "Theirs"}]})});""")
    model.script = [Shell("echo > mark"), Call("ask_user", {}), DONE]

    with pi_at_work(project) as pi:
        pi.until(type="agent_end")

    assert (model.tool_results[0].startswith("Not run: "), model.tool_results[1]) == (True, "Theirs")
    assert not (project.folder / "mark").exists()


@only_codex
def test_an_untrusted_hook_is_reported_and_stops_the_loop(project: Project, model: ScriptedModel) -> None:
    def warned() -> str:
        return " ".join(project.orch("doctor")["warnings"])

    assert f"has not trusted {project.folder}" in install(project)["warnings"][0]
    trust_in_codex(project, hook=False)
    assert "has not trusted the guard's hook" in warned()
    project.add_code_task()
    assert reply_of(project.start_loop("--once"))["error"]["code"] == "cannot_start"
    assert not model.requests

    trust_in_codex(project, enabled=False)
    assert "switched off" in warned()
    trust_in_codex(project, enabled=True)
    assert install(project)["warnings"] == []

    (project.folder / "other.json").write_text('{"sanctions": {}}')
    project.inbox("guard", "install", "--client", "codex", "--policy", "other.json")
    assert "has not trusted the guard's hook" in warned()


@only_codex
def test_from_a_linked_worktree_the_hook_goes_where_it_is_read(project: Project, model: ScriptedModel) -> None:
    main = project.folder
    write_policy(project, timeout=100)
    project.git("worktree", "add", "--quiet", "../linked")
    project.folder = main.with_name("linked")
    assert project.inbox("guard", "install", "--client", "codex")["settings"] == f"{main}/.codex/hooks.json"
    project.orch("run", "create", "--run", "linked", "--goal", "Leave a mark")
    project.orch("task", "add", "--run", "linked", "--task", "t", "--dispatch")
    project.folder = main
    trust_in_codex(project)
    model.script = [Shell("touch mark"), DONE]

    project.work_once()

    assert "none came within" in model.tool_results[0]
