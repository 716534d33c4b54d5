import os
import subprocess

import pytest
from hypothesis import HealthCheck, settings
from support.postgres import Postgres
from support.shell import ROOT, Shell, git
from support.team import Team

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
MOSTLY_GIT = ("attempts", "git", "landing", "loop", "pipeline")  # only --full runs these on PostgreSQL too


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        subprocess.run([ROOT / "scripts" / "build", "--if-stale"], check=True)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, with no settings of the person who runs it."""
    for name in [name for name in os.environ if name.startswith(("ORCH_", "GIT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("ORCH_CACHE", str(ROOT / "build" / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    project = tmp_path / "my project"
    project.mkdir()
    monkeypatch.chdir(project)
    return project


def pytest_generate_tests(metafunc):
    """Whatever uses a database runs on both, unless it is about the SQLite file or has nothing to do with either."""
    if "engine" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("engine")
        is_marked = metafunc.definition.get_closest_marker("slow_on_postgres")
        is_slow = bool(is_marked) or metafunc.definition.path.parent.name in MOSTLY_GIT
        second = pytest.param("postgres", marks=[pytest.mark.slow] * is_slow)
        metafunc.parametrize("engine", only.args if only else ("sqlite", second))


@pytest.fixture(scope="session")
def postgres():
    with Postgres("-c fsync=off") as server:
        yield server


@pytest.fixture
def db(folder, engine, request):
    return request.getfixturevalue("postgres").emptied() if engine == "postgres" else folder / ".orch" / "coord.db"


@pytest.fixture
def repo(folder):
    git(folder, "init", "--initial-branch", "main")
    (folder / "app.txt").write_text("one\ntwo\nthree\n")
    (folder / ".gitignore").write_text("dist/\n")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "First")
    return folder


@pytest.fixture
def team(db, request):
    """Has a run `r`. Whatever the test did, the database must be sound afterwards."""
    if "repo" in request.fixturenames:
        request.getfixturevalue("repo")
    team = Team(db)
    team("orch run create --run r --goal 'Ship it'")
    yield team
    team("orch doctor")


@pytest.fixture
def bare_shell(folder, db):
    shell = Shell(folder, db)
    yield shell
    shell.close()


@pytest.fixture
def shell(bare_shell, request):
    if "repo" in request.fixturenames:
        request.getfixturevalue("repo")
    bare_shell("orch run create --run r --goal 'Ship it'")
    return bare_shell
