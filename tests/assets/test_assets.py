"""The single-file programs, and the other ways to install."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.shell import BIN, ROOT, asset, git, reply_of

pytestmark = pytest.mark.engine("sqlite")

FIRST_CASE = "leader-retries-failed-task-through-bundled-cli"


@pytest.fixture
def alone(folder):
    """A copy of the asset, and an environment with no Python, no PATH and no home to write to."""
    (folder / "a folder").mkdir()
    (folder / "tmp").mkdir()
    copy = shutil.copy(asset("orch"), folder / "a folder" / "orch")
    return f"'{copy}'", {
        "PATH": "/nonexistent",
        "HOME": "/proc/none",
        "ORCH_DB": str(folder / "coord.db"),
        "TMPDIR": str(folder / "tmp"),
    }


def test_eight_first_calls_at_once_unpack_one_private_copy(bare_shell, alone, folder):
    program, env = alone
    calls = [bare_shell.start(f"{program} run create --json", env=env) for _ in range(8)]
    assert all(reply_of(call)["ok"] for call in calls)
    [cache] = (folder / "tmp").iterdir()
    assert (len(list(cache.iterdir())), cache.stat().st_mode & 0o777) == (1, 0o700)
    assert "active" in bare_shell.run(f"{program} status", env=env).stdout
    assert "Example" in bare_shell.run(f"{program} status --help", env=env).stdout


def test_it_unpacks_again_when_files_have_gone(bare_shell, alone, folder):
    program, env = alone
    bare_shell.run(f"{program} init", env=env)
    for library in (folder / "tmp").rglob("apsw"):
        shutil.rmtree(library)
    assert bare_shell.run(f"{program} init", env=env).returncode == 0


def test_it_does_not_trust_a_cache_that_is_a_link(bare_shell, alone, folder):
    program, env = alone
    (folder / "elsewhere").mkdir()
    (folder / "cache").symlink_to(folder / "elsewhere")
    assert bare_shell.run(f"{program} init", env=env | {"ORCH_CACHE": str(folder / "cache")}).returncode == 0
    assert list((folder / "elsewhere").iterdir()) == []


@pytest.mark.parametrize(
    ("orch", "client", "place"),
    [(asset("orch"), "claude", ".claude/skills"), (BIN / "orch", "codex", ".agents/skills")],
    ids=["asset", "pip"],
)
def test_skill_install_gives_two_valid_skills_that_run(shell, folder, orch, client, place):
    for _ in range(2):
        shell(f"{orch} skill install --client {client}")
    for name in ("orch", "inbox"):
        assert shell.run(f"agentskills validate {place}/{name}").returncode == 0
        assert f"Usage: {name}" in shell.run(f"{place}/{name}/assets/{name} --help").stdout
        assert (folder / place / name / "references" / "questions.md").exists()
    shell(f"{orch} skill install --client pi --user", env=shell.env | {"HOME": str(folder / "home")})
    assert (folder / "home/.pi/agent/skills/inbox/SKILL.md").exists()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_passes_the_first_case(bare_shell, folder, source):
    def run(line, **how):
        process = bare_shell.start(line, **how)
        output = b"".join(process.communicate(timeout=300)).decode()
        assert process.returncode == 0, output
        return output

    git(folder, "clone", str(ROOT), "clone")
    if source == "wheel":
        run(f"{sys.executable} -m build --outdir dist clone")
    target = next(Path("dist").glob("*.whl")).resolve() if source == "wheel" else f"git+{(folder / 'clone').as_uri()}"
    run(f"{sys.executable} -m venv venv")
    run(f"venv/bin/pip install --quiet '{target}'")
    shutil.rmtree(folder / "clone")
    skills = json.loads(run("venv/bin/orch skill install --client pi --json"))["data"]["skills"]
    paths = {f"{skill['name'].upper()}_SKILL_PATH": skill["path"] for skill in skills}
    assert "1 passed" in run(f"{ROOT}/scripts/run_orch_skill_forward_tests.sh {FIRST_CASE}", env=os.environ | paths)


def test_the_demo_plays_to_its_end(bare_shell):
    finished = bare_shell.run(str(ROOT / "scripts/demo"))
    assert finished.returncode == 0, finished
    assert all(part in finished.stdout for part in ("orch/shop/result", "returned  shop/total", "merged 3 results"))
