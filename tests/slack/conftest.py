import os

import pytest

from slack.mock import MockSlack


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """The SDK would send even loopback calls through one."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def slack():
    slack = MockSlack()
    yield slack
    slack.close()
