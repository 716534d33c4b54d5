"""The views in a terminal."""

import json

import pytest
from support.landing import Landing
from support.terminal import Terminal

pytestmark = pytest.mark.engine("sqlite")


def test_the_screen_fits_a_large_run_puts_trouble_first_and_redraws(shell, folder):
    (folder / "p.json").write_text(
        json.dumps({"goal": "wide " * 50, "tasks": [{"id": f"t{n}", "title": "long " * 50} for n in range(10_000)]})
    )
    shell("orch run create --run big --plan p.json")
    shell.env |= {"COLUMNS": "80", "LINES": "24"}
    terminal = Terminal(shell, "orch watch")
    terminal.expect("10000 dispatched")
    thread = shell("orch task show --run big --task t9000")["task"]["thread_id"]
    shell(f"inbox claim --agent ada --thread {thread}")
    shell(f"inbox ask --agent ada --thread {thread} --prompt 'Which \x1b[31mone?'")
    terminal.expect("task_blocked")
    terminal.process.terminate()
    assert terminal.end() == 0
    lines = terminal.text[terminal.text.rindex("big  ● active") :].splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert "Which �[31mone?" in lines[3]
    assert lines[6].split()[:4] == ["?", "blocked", "t9000", "ada"]


def test_piped_it_prints_a_line_for_each_event_until_the_run_is_over(shell):
    watch = shell.start("orch watch --run r")
    assert b"Ship it" in watch.stdout.readline()
    shell("orch task add --run r --task a")
    shell("orch task skip --run r --task a")
    assert [line.split()[1] for line in watch.stdout] == [
        b"run_created",
        b"task_added",
        b"task_ready",
        b"task_skipped",
        b"run_done",
    ]


def test_an_address_for_other_devices_comes_with_a_qr_code(shell):
    Terminal(shell, "orch serve --port 0 --url https://box.example.com").expect("▄▄▄▄▄")


def test_status_and_watch_say_what_is_on_its_way_to_the_branch(repo, shell):
    run = Landing(shell, repo, check='[ -n "$ORCH_THREAD" ] || { orch status > "$ORCH_WORKSPACE/../seen"; }')
    (held := run.start("held", "--review human")).write({"held": "1"})
    shell(held.done_line)
    run.queue_up(a={"a": "1"})
    for line in ("orch status", "orch watch"):
        terminal = Terminal(shell, line)
        terminal.expect("Waiting to land: a")
        assert "In review: held" in terminal.text
    run.orch("merge")
    assert "Being checked: a" in (repo.parent / "seen").read_text()
