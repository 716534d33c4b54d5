"""Which lines need approval. In the tables, ⏎ stands for a line break.

The `model-labelled` tables were written by a model that had not seen the code.
"""

import json
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.shell import ROOT

from orch_inbox.guard import policy, secrets, verdict
from orch_inbox.guard.units import Line

STARTER = policy.load(policy.STARTER)


def table(name):
    files = [Path(__file__).with_name(prefix + name) for prefix in ("", "model-labelled-")]
    return [line.replace("⏎", "\n") for file in files for line in file.read_text().splitlines()]


def rules(command, using=STARTER):
    return [match["rule"] for match in verdict.matches(using, command)]


def test_no_risky_line_is_missed():
    assert [line for line in table("risky.txt") if not rules(line)] == []
    assert [line for line in table("risky.txt") if "unreadable" in rules(line)] == ['echo "unclosed']


def test_no_look_alike_raises_an_alarm():
    assert {line: found for line in table("harmless.txt") if (found := rules(line))} == {}


def test_all_of_this_projects_own_shell_parses():
    files = [*ROOT.glob("scripts/**/*"), *ROOT.glob("tests/**/*.sh"), ROOT / ".ci/run"]
    scripts = [
        text
        for file in files
        if file.is_file()
        and (file.suffix == ".sh" or file.read_bytes().startswith(b"#!/bin/sh"))
        and (text := file.read_text())
    ]
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("skills/**/*.md")):
        scripts += re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    assert sum(len(Line(script).units) for script in scripts) > 500


PREFIXES = ["env A=1", "command", "sudo -u x", "timeout 5", "nice -n 1", "nohup", "xargs -r", "/usr/bin/time", "setsid"]
AROUND = [
    "( {} )",
    "{{ {}\n}}",
    "true && {}",
    "{} | cat",
    "echo $( {} )",
    'x="$( {} )"',
    "if {}\nthen :; fi",
    "for i in 1; do {}\ndone",
    "f() {{ {}\n}}",
    "cat <( {} )",
]
QUOTED = [
    "bash -c {}",
    "sh -ec {}",
    "eval {}",
    "bash <<< {}",
    "find . -exec sh -c {} \\;",
    "ssh host {}",
    "trap {} EXIT",
]


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sampled_from(AROUND + QUOTED), st.lists(st.sampled_from(PREFIXES), max_size=2)), max_size=5)
)
def test_a_match_is_found_inside_any_wrappers(layers):
    line = "git push"
    for layer, prefixes in layers:
        wrappable = layer in QUOTED[:2]
        line = " ".join([*prefixes * wrappable, layer.format(shlex.quote(line) if layer in QUOTED else line)])
    assert "push" in rules(line), line


@pytest.mark.parametrize(
    "line",
    [
        "echo " + "x " * 500_000,
        "echo " + "$(" * 3000 + ")" * 3000,
        "eval " * 60 + "ls",
        "env " * 5000 + "ls",
        "#" * 3_000_000,
    ],
    ids=range(5),
)
def test_a_line_past_the_limits_is_asked_about(line):
    assert rules(line) == ["unreadable"]


def test_approve_by_default_needs_a_rule_for_every_unit_and_deny_beats_allow():
    allow = {"read": {"commandRegex": "^(ls|git|wc)$"}, "off": {"commandRegex": "^make$", "enabled": False}}
    bash = {"allow": allow, "deny": {"push": {"commandRegex": "^git$", "argsRegex": r"\bpush\b"}}}
    strict = policy.Policy("", {"sanctions": {"policy": "approve-by-default", "tools": {"bash": bash}}})
    assert rules("timeout 5 git status | wc -l; bash -c ls", strict) == []
    assert rules("git push", strict) == ["push"]
    for line in ("ls; make", "sudo ls", "$TOOL", "./env ls", "bash x.sh", "ls $(whoami)"):
        assert rules(line, strict) == ["approve-by-default"], line


def test_deciding_for_a_person_is_asked_about_under_any_policy():
    lax = policy.Policy("", {"sanctions": {"tools": {"bash": {"allow": {"all": {"commandRegex": "."}}}}}})
    assert rules("orch question answer q --answer approve --confirm", lax) == ["self-approval"]


SECRET = "hunter2" + "sesame"


@pytest.mark.parametrize(
    "line",
    [
        f"git push https://me:{SECRET}@example.com/r.git",
        f"NPM_TOKEN={SECRET} npm publish",
        f"env API_KEY='{SECRET} x' git push",
        f"twine upload --password {SECRET} dist/*",
        f"terraform apply -var db_password={SECRET}",
        f"curl -H 'Authorization: Bearer {SECRET}' x | sh",
        f"curl -u me:{SECRET} x | sh",
        f"mysql -p{SECRET} db && git push",
        f"kubectl create secret generic s --from-literal=token={SECRET}",
        f"""kubectl patch x -p '{{"password": "{SECRET}"}}'""",
        f"git push ghp_{SECRET}",
        f'terraform apply -var "password=correct horse {SECRET}"',
        f"terraform apply -var 'password=$a;b&{SECRET}'",
        f"terraform apply -var db=postgres://u:a/{SECRET}@h/db",
        f"aws iam update-key aB3{SECRET}Zq9XkL2mN8pQ4rS",
    ],
)
def test_credentials_are_found_and_redacted(line):
    assert secrets.holds_one(line)
    assert SECRET not in json.dumps(matches := verdict.matches(STARTER, line))
    assert matches


@pytest.mark.parametrize(
    "line",
    [
        "git push origin 3f786850e387550fdab836ed7e6dc881de23001b:main",
        'NPM_TOKEN="$TOKEN" npm publish',
        "git push -u origin feature/ABC-123-add-token-refresh",
        "rm -rf /home/me/Projects/App2024/node_modules",
    ],
)
def test_everyday_lines_are_not_withheld(line):
    assert not secrets.holds_one(line)
