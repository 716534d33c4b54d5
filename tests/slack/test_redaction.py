"""A token that a command printed does not reach the channel."""

import json

import pytest
from support.code import Run
from support.credentials import leaks, password, token

pytestmark = pytest.mark.engine("sqlite")


def test_no_message_has_a_token_from_a_commands_output(bare_shell, slack):
    secrets = {"API_TOKEN": password(), "BUILD_NOTE": token()}
    bare_shell.env |= secrets
    run = Run(bare_shell)
    run.add("build", mode="shared")
    run.add("deploy", "--after build --gate Deploy?", mode="shared")
    run.add("asks", mode="shared")
    say = 'echo "401 for $API_TOKEN and $BUILD_NOTE"'
    for script in (say, f'inbox ask --to human --prompt "What now? It said: $({say})"'):
        run.work(script, "--once")
    bare_shell.start("orch serve --slack --port 0 --json", env=bare_shell.env | slack.env)
    slack.shows(1, "Deploy?")
    slack.shows(2, "401 for")
    assert not [leak for secret in secrets.values() if (leak := leaks(secret, json.dumps(slack.messages)))]
