"""The quick reader agrees with Typer, and every command is declared whole."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orch_inbox.cli import fast_parser, typer_app
from orch_inbox.cli.catalog import COMMANDS, find
from orch_inbox.cli.views import VIEWS

ALL = [(program, name) for program, names in COMMANDS.items() for name in names]
VALUES = st.sampled_from(["x", "", "--json", "--", "-", "a=b", "two words", "--db", "status", "é", "-x", "--help"])


@st.composite
def lines(draw):
    program, name = draw(st.sampled_from(ALL))
    parameters = [p for p in find(program, name).parameters if not p.option.positional]
    valued = ["db", *(flag for p in parameters if not p.option.switch for flag in (p.flag, p.twin) if flag)]
    switches = ["json", *(p.flag for p in parameters if p.option.switch)]
    flag = st.sampled_from(valued)
    good = st.one_of(
        st.tuples(flag, VALUES).map(lambda pair: [f"--{pair[0]}", pair[1]]),
        st.tuples(flag, VALUES).map(lambda pair: [f"--{pair[0]}={pair[1]}"]),
        st.sampled_from(switches).map(lambda switch: [f"--{switch}"]),
    )
    early = st.lists(st.sampled_from([["--json"], ["--db", "d"], ["--db=e"]]), max_size=1)
    parts = [part for word in name.split() for part in (*draw(early), [word])]
    parts += draw(st.lists(st.one_of(good, good, good, VALUES.map(lambda value: [value])), max_size=4))
    return program, [word for part in parts for word in part]


@settings(max_examples=250)
@given(lines())
def test_what_the_reader_accepts_it_reads_as_typer_does(line):
    if quick := fast_parser.read(*line):
        slow = typer_app.read(*line)
        assert (quick.command.name, quick.db, quick.json, quick.raw) == (
            slow.command.name,
            slow.db,
            slow.json,
            slow.raw,
        )


@pytest.mark.parametrize(("program", "name"), ALL)
def test_each_command_has_help_a_view_and_an_example_that_binds(program, name):
    command = find(program, name)
    assert command.help.endswith(".")
    assert f"{program} {name}" in VIEWS
    assert command.examples
    for example in command.examples:
        call = fast_parser.read(program, shlex.split(example)[1:])
        assert call.command.name == name
        command.bind(call.raw, {})
