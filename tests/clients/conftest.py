import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from clients import programs
from clients.model import ScriptedModel
from clients.programs import Client
from clients.project import Project


@pytest.fixture(scope="session")
def client_root() -> Iterator[Path]:
    """Not under /tmp, where Codex's sandbox lets a command write anything."""
    with tempfile.TemporaryDirectory(prefix="orch-clients-", dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def scratch(client_root: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=client_root))


@pytest.fixture
def model() -> Iterator[ScriptedModel]:
    with ScriptedModel() as model:
        yield model
    assert not model.strays


@pytest.fixture(params=["claude", "pi", "codex"])
def client(request: pytest.FixtureRequest, scratch: Path, model: ScriptedModel) -> Client:
    """Each in turn. For one alone: `@pytest.mark.parametrize("client", ["pi"], indirect=True)`."""
    return getattr(programs, request.param)(scratch / "home", model)


@pytest.fixture
def project(client: Client, scratch: Path, client_root: Path) -> Project:
    return Project(scratch / "my project", client, client_root / "cache")
