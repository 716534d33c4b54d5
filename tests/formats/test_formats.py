"""A database that a release wrote opens whole in every later one.

Each `VERSION.db.gz` was written by that version, at the test clock's time, and `VERSION.json` is what it then showed.
Neither may ever be written again.
"""

import gzip
import json
from pathlib import Path

import pytest
from support.team import Team

HERE = Path(__file__).parent


def holds(now, then):
    """Later versions may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("version", [path.stem for path in HERE.glob("*.json")])
def test_it_shows_the_same_and_its_run_can_be_finished(folder, db, version):
    (folder / "old.db").write_bytes(gzip.decompress((HERE / f"{version}.db.gz").read_bytes()))
    Team(folder / "old.db")("orch db copy --to", db)
    for team in (Team(folder / "old.db"), Team(db)):
        for line, then in json.loads((HERE / f"{version}.json").read_text()).items():
            assert holds(team(line), then), line
        assert team.wait() == [("task_blocked", "gated"), ("task_blocked", "asking")]
        for question in team("orch question list")["questions"]:
            team(f"orch question answer {question['question_id']} --answer approve --confirm")
        for _ in range(3):
            team.done(team.claim())
        assert team.status()["run"]["status"] == "done"
        team("orch doctor")
