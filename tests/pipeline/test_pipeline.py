"""The seven-phase pipeline."""

import json
import re
from pathlib import Path

import pytest
from support.shell import git
from support.terminal import Terminal

from orch_inbox.clock import Clock

START = "orch pipeline start --run p --preset react-graphs"
OUTPUTS = r"^- `(.*)` exists\.$"
WORKER = """
brief=$(cat)
for path in $(echo "$brief" | sed -n 's/^- `\\(.*\\)` exists\\.$/\\1/p'); do
  case $path in */) path=${path}file ;; esac
  mkdir -p "$(dirname "$path")"; echo "$ORCH_TASK" > "$path"
done
case $ORCH_TASK in
  interview) inbox ask --to human --wait --prompt 'Is the spec right?' ;;
  deploy) git add --all && git commit -qm Done ;;
esac
"""


def drive(team, fails=lambda task, attempt: False, until=None):
    """Do each task by making its outputs. Returns the briefs, in order."""
    briefs = []
    while (reply := team.call("inbox claim --agent w --role '*' --run p")[0])["ok"]:
        thread = reply["data"]["thread"]
        briefs.append((thread["task_id"], reply["data"]["brief"]))
        if thread["task_id"] == until:
            break
        if fails(thread["task_id"], thread["attempt_no"]) or thread["task_id"] == "deploy":
            team.fail(thread["thread_id"])
        else:
            finish(team, reply["data"])
    return briefs


def finish(team, claimed):
    for name in re.findall(OUTPUTS, claimed["brief"], re.MULTILINE):
        path = Path(claimed["workspace"]["path"], name + "file" * name.endswith("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("text")
    team.done(claimed["thread"]["thread_id"])


def phases(team):
    return team("orch pipeline state --run p")["state"]["phases"]


def test_it_ends_in_a_commit_without_credentials_and_the_files_follow_the_state(team, folder):
    workspace = Path(team(START)["state"]["workspace"])
    assert workspace == folder / "p"
    (workspace / ".ENV").write_text("KEY=1")
    team.clock.time = Clock().now() + 60_000  # git dates its commit by the real clock
    briefs = dict(drive(team, fails=lambda task, attempt: (task, attempt) == ("plan", 1) or task == "e2e"))
    on_disk = json.loads((workspace / "artifacts/memory/demo-state.json").read_text())
    assert on_disk == team("orch pipeline state --run p")["state"]
    assert [phase["status"] for phase in on_disk["phases"].values()] == [
        "done_with_concerns",
        "done",
        "done",
        "done",
        "skipped",
        "done",
        "done_with_concerns",
    ]
    assert (on_disk["projectSlug"], on_disk["phases"]["deploy"]["artifact"]) == (
        "graph-board",
        git(workspace, "rev-parse", "HEAD"),
    )
    assert git(workspace, "status", "--porcelain") == ""
    assert ".ENV" not in git(workspace, "ls-files")
    assert json.loads((workspace / "artifacts/sessions/team-state.json").read_text())["status"] == "complete"
    assert briefs["doc"].startswith("# Project: React Interactive Graphing Platform")
    assert all(part in briefs["doc"] for part in ("phase 6 of 7", "e2e (skipped)", "ask nothing", "> Slug:"))
    assert "inbox ask" not in briefs["doc"]


@pytest.mark.parametrize(("review", "offered"), [("parallel", 2), ("sequential", 0)])
def test_the_reviews_are_offered_at_once_or_in_turn(team, review, offered):
    team(f"{START} --review {review}")
    drive(team, until="review-quality")
    assert team("orch status --run p")["counts"]["dispatched"] == offered
    assert team("orch pipeline state --run p")["state"]["teamModeActive"] is bool(offered)


def test_reviewers_all_blocked_are_tried_in_sequence_and_a_skipped_one_is_named(team, folder):
    team(START)
    briefs = drive(
        team, fails=lambda task, attempt: task == "review-threat" or (task.startswith("review-") and attempt == 1)
    )
    assert [task for task, _ in briefs if "review" in task] == [
        "review-quality",
        "review-security",
        "review-threat",
    ] * 2 + ["review"]
    review = phases(team)["review"]
    assert (review["status"], review["teamMode"]) == ("done_with_concerns", False)
    assert "threat-modeler" in git(folder / "p", "show", f"HEAD:{review['artifact']}")


def test_reviewers_that_were_reordered_take_their_turns_in_that_order_and_harm_no_other_run(team):
    team(START)
    team("orch task edit --run p --task review-quality --after implement --after review-threat")
    briefs = drive(team, fails=lambda task, attempt: task.startswith("review-"), until="review-quality")
    assert [task for task, _ in briefs[-3:]] == ["review-security", "review-threat", "review-quality"]
    for _ in range(2):  # the last one's lease runs out, and then its time to come back
        team.passes("1h")
        assert team.status()["run"]["status"] == "active"
    team.done(team.start("a"))
    turns = []
    for _ in range(3):
        claimed = team("inbox claim --agent w --role '*' --run p")
        team.refused("no_work", "inbox claim --agent v --role '*' --run p")
        turns.append(claimed["thread"]["task_id"])
        finish(team, claimed)
    assert sorted(turns) == ["review-quality", "review-security", "review-threat"]
    assert turns.index("review-threat") < turns.index("review-quality")
    assert [task for task, _ in drive(team)] == ["review", "e2e", "doc", "deploy"]
    assert team("orch status --run p")["run"]["status"] == "done"


@pytest.mark.parametrize("flags", ["", "--plan no-outputs.toml"])
def test_nothing_starts_until_the_person_confirms_the_spec(team, folder, flags):
    plan, outputs = team("orch pipeline export")["plan"], 'outputs = ["artifacts/spec.md"]\n'
    assert plan.count(outputs) == 1
    (folder / "no-outputs.toml").write_text(plan.replace(outputs, ""))
    team(f"orch pipeline start --run p --idea 'A tea timer' {flags}")
    thread = team.claim("w", "--role spec-interviewer")
    (folder / "p/artifacts/spec.md").write_text("# Tea")
    for answer in ("Not confirmed", "Confirmed."):
        team.refused("check_failed", f"inbox done --agent w --thread {thread} --summary ok")
        question = team(f"inbox ask --agent w --thread {thread} --to human --prompt", answer)["question"]["question_id"]
        team(f"orch question answer {question} --confirm --answer", answer)
    assert not team("orch pipeline state --run p")["state"]["specConfirmed"]
    team.done(thread)
    assert team("orch pipeline state --run p")["state"]["specConfirmed"]


def test_a_folder_is_resumed_if_it_holds_this_pipeline_and_refused_if_it_holds_anything_else(team, folder):
    (folder / "mine").mkdir()
    (folder / "mine/README.md").write_text("Mine")
    assert "not empty" in team.refused("invalid_input", f"{START} --workspace mine")["message"]
    assert [path.name for path in (folder / "mine").iterdir()] == ["README.md"]
    team.env["DEMO_WORKSPACE"] = str(folder / "w")
    first = team("orch pipeline start --idea 'A tea timer'")
    team.fail(team.claim("w", "--role '*'"))
    again = team("orch pipeline start")
    assert (again["resumed"], again["run"]) == (True, first["run"])
    team.refused("already_exists", "orch pipeline start --idea 'Another thing'")


def test_an_exported_plan_can_be_changed_and_a_preset_can_be_a_folder(team, folder):
    (folder / "mine.toml").write_text(team("orch pipeline export")["plan"].replace("three stages", "four stages"))
    (folder / "preset").mkdir()
    (folder / "preset/SPEC.MD").write_text("# Café Timer\nBrews.\n", encoding="utf-8-sig", newline="\r\n")
    line = "orch pipeline start --run p --preset preset --plan mine.toml"
    (folder / "preset/replay.json").write_text('{"turns": [{"role": "user", "text": "no"}]}')
    team.refused("invalid_input", line)
    (folder / "preset/replay.json").write_text('{"turns": [{"role": "user", "text": "confirmed"}]}')
    assert [team(line)["state"][key] for key in ("projectName", "projectSlug")] == ["Café Timer", "cafe-timer"]
    assert "four stages" in team("inbox claim --agent planner")["brief"]


def test_on_a_terminal_it_interviews_shows_banners_and_ends_with_a_scoreboard(bare_shell):
    terminal = Terminal(bare_shell, "orch pipeline start --idea 'A tea timer' --model heavy=big -- sh -c", WORKER)
    terminal.expect("Your answer:")
    terminal.type("confirmed")
    assert terminal.end() == 0
    assert all(
        part in terminal.text for part in ("Phase 1 of 7 · Plan", "role planner · tier heavy (big)", "Phase 7 of 7")
    )
    assert re.search(r"7 deploy +✓ done +[0-9a-f]{40}", terminal.text)


def test_a_preset_is_replayed_on_a_terminal_and_says_so(bare_shell, folder):
    (folder / "spec.md").write_text("# Timer")
    turns = [{"role": "interviewer", "text": "For whom?", "pause_before_ms": 10}, {"role": "user", "text": "confirmed"}]
    (folder / "replay.json").write_text(json.dumps({"turns": turns}))
    terminal = Terminal(bare_shell, "orch pipeline start --preset .")
    assert terminal.end() == 0
    assert "(a replay)" in terminal.text
    assert "For whom?" in terminal.text
