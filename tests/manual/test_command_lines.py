"""Every `orch` and `inbox` line in the skills and the docs is run, each in a scene set for it."""

import re
import shlex
from pathlib import Path

import pytest
from support.shell import ROOT
from support.team import Team

from orch_inbox.cli import fast_parser
from orch_inbox.clock import Clock

pytestmark = pytest.mark.engine("sqlite")

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("skills/**/*.md")])
PLAN = re.search(r"```toml\n(.*?)```", (ROOT / "docs/plans.md").read_text(), re.DOTALL)[1]
HOOK_EVENT = b'{"tool_name": "Bash", "tool_input": {"command": "ls"}}'
ENDS_IN_A_TIMEOUT = ("inbox ask", "inbox wait", "orch wait")


def command_lines():
    """Each line, and whether a `# needs ...` comment before it says that it takes an outside service."""
    found = {}
    for page in PAGES:
        text = page.read_text()
        for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
            for mark, line in re.findall(
                r"^( *# needs .*\n)? *((?:orch|inbox) .*)", block.replace("\\\n", ""), re.MULTILINE
            ):
                found[line] = bool(mark)
        for line in re.findall(r"`((?:orch|inbox) [^`\n]*)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL)):
            if "--json" in line or "QUESTION" in line or "--run" in line:  # the others only name a command
                found.setdefault(line, False)
    return sorted(found.items())


def set_scene(team, call):
    """Returns the values of the line's placeholders."""
    name, raw = call.command.name, {flag: values[-1] for flag, values in call.raw.items()}
    run, task, agent = raw.get("run", "blog"), raw.get("task", "draft"), raw.get("agent", "w")
    Path("plan.toml").write_text(PLAN)
    if name in ("run create", "pipeline start"):
        return {}
    team(
        f"orch pipeline start --run {run} --preset react-graphs"
        if name == "pipeline state"
        else f"orch run create --run {run}"
    )
    for other in call.raw.get("after", ()):
        team(f"orch task add --run {run} --task {other}")
    if name in ("task add", "pipeline state"):
        return {}
    team(f"orch task add --run {run} --task {task} --execution-mode code")
    if name in ("dispatch", "task edit"):
        return {}
    thread = team(f"orch dispatch --run {run} --task {task}")["attempt"]["thread_id"]
    if name == "logs":
        team("inbox work --agent w --once -- touch post.md")
    if name in ("fetch", "claim", "work", "logs"):
        return {"THREAD": thread}
    Path(team(f"inbox claim --agent {agent} --thread {thread}")["workspace"]["path"], "post.md").write_text("Draft")
    if name == "retry":
        team.fail(thread, agent)
    if name in ("merge", "diff"):
        team.done(thread, agent=agent)
    if not name.startswith("question"):
        return {"THREAD": thread}
    question = team(f"inbox ask --agent {agent} --thread {thread} --prompt Which?")["question"]["question_id"]
    if name == "question force-resume":
        team(f"orch question expire {question} --confirm")
    return {"QUESTION": question}


@pytest.mark.parametrize(("line", "needs_a_service"), command_lines())
def test_the_line_works(bare_shell, repo, db, line, needs_a_service):
    program, *argv = shlex.split(line)
    call = fast_parser.read(program, argv)
    assert call, "it is not a command line"
    if needs_a_service:
        call.command.bind(call.raw, {})
        return
    team = Team(db)
    team.clock = Clock()
    for placeholder, value in set_scene(team, call).items():
        line = line.replace(placeholder, value)
    if call.command.name in ("serve", "watch") and not call.json:  # these go on until they are stopped
        assert bare_shell.start(line).stdout.readline()
        return
    may_time_out = line.startswith(ENDS_IN_A_TIMEOUT)
    finished = bare_shell.run(
        line + " --timeout 0" * may_time_out, input=HOOK_EVENT if call.command.name == "guard hook" else None
    )
    assert finished.returncode == 0 or (may_time_out and "timeout" in finished.stdout + finished.stderr), finished
