"""What an ACP agent is allowed when it asks."""

import pytest

from orch_inbox.loop.grants import Grants


@pytest.mark.parametrize(
    ("command", "is_allowed"),
    [
        ("make", True),
        ("cd src && make all > out.txt 2> /dev/null", True),
        ("inbox done --summary 'a; b'", True),
        ("pytest -q | tail -1", True),
        ("pytest -q --other", False),
        ("makefile", False),
        ("make; rm -r ~", False),
        ("make $(rm -r ~)", False),
        ("make > ../outside", False),
        ("make > ~/.bashrc", False),
        ("make > $HOME/.bashrc", False),
        ("cd .. && make", False),
        ("make 'unclosed", False),
    ],
)
def test_every_command_of_a_line_must_be_allowed(folder, command, is_allowed):
    assert Grants(str(folder), ["make *", "inbox *"], ["pytest -q | tail -1"]).allow_command(command) == is_allowed
