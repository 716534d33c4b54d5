"""Nothing that a loop's command does can eat the queue, hang for ever, or fill the disk."""

import json
import signal
import sys
from pathlib import Path

import pytest
from support.code import Run
from support.shell import eventually, is_running, reply_of

from orch_inbox.clients import trouble
from orch_inbox.clock import HOUR
from orch_inbox.core.records import Thread
from orch_inbox.core.rules import outages
from orch_inbox.processes.output import CUT, KEPT_AT_EACH_END

sqlite_only = pytest.mark.engine("sqlite")


def add(shell, *tasks, flags=""):
    for task in tasks:
        shell(f"orch task add --run r --task {task} --dispatch {flags}")


def loop(shell, script, flags="--drain"):
    return shell.start(f"inbox work --agent w --json {flags} -- sh -c", script)


def attention(shell):
    return shell("orch status --run r")["attention"]


def as_pi(shell, folder, script):
    """A program of that name that writes events which no real client can be made to."""
    (folder / "bin").mkdir()
    (folder / "bin/pi").write_text(
        f"#!{sys.executable}\nimport json, sys, time\nsay = lambda **e: print(json.dumps(e), flush=True)\n{script}"
    )
    (folder / "bin/pi").chmod(0o755)
    shell.env["PATH"] = f"{folder}/bin:{shell.env['PATH']}"


def test_exit_75_uses_up_nothing_and_two_loops_try_one_task_at_a_time(repo, shell):
    out = repo.parent
    add(shell, *"abcd", flags="--execution-mode code --on-failure skip")
    script = f"""echo x >> "$ORCH_TASK"; [ -e {out}/back ] && exit
        cd {out}; [ -e limited ] && {{ mkdir probing || touch twice; sleep 0.3; rmdir probing; touch back; }}
        echo Try later; exit 75"""
    loops = [loop(shell, script, "--drain --jobs 2") for _ in range(2)]
    [item] = eventually(lambda: [item for item in attention(shell) if not shell("orch status")["live"]])
    (out / "limited").touch()
    assert (item["kind"], item["summary"].endswith("Try later"), "until" in item) == ("limited", True, True)
    shell.refused("timeout", 3, "orch wait --run r --timeout 0")
    assert all(reply_of(each)["ok"] for each in loops)
    assert (shell("orch status")["counts"]["done"], (out / "twice").exists()) == (4, False)
    attempts = [shell.task(task)["attempts"] for task in "abcd"]
    again = max(attempts, key=len)
    assert Path(again[-1]["workspace"]["path"], again[-1]["task_id"]).read_text() == "x\n" * len(again) != "x\n"


def test_the_pauses_grow_and_after_six_hours_with_no_reset_the_loop_gives_up(team):
    thread, ctx, pauses = team.start("a"), team.context(), []

    def meet(reset=None):
        with ctx.write() as tx:
            outages.time_to_wait(tx, "pi", row := tx.get(Thread, thread))
            outage = outages.begin(tx, "pi", row, "Away", reset)
        if outage:
            pauses.append((outage.until - team.clock.time) // 1000)
            team.clock.time = outage.until
        return outage

    assert meet(team.clock.time + 20 * HOUR)
    while meet():
        pass
    ctx.close()
    assert (pauses[:4], max(pauses[1:]), sum(pauses[1:]) // 3600) == ([72001, 2, 4, 8], 600, 6)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("outage", "You’ve hit your usage limit. Visit the settings to purchase more credits or try again at 8:03 PM."),
        ("outage", '503: {"message":"No capacity"}'),
        ("outage", "Cannot connect to API: ECONNREFUSED"),
        ("hopeless", '429: {"message":"You exceeded your current quota","type":"insufficient_quota"}'),
        ("hopeless", "unexpected status 401 Unauthorized"),
        ("hopeless", "The model `x` does not exist or you do not have access to it."),
        ("error", '400: {"message":"messages.429 is malformed"}'),
    ],
)
def test_an_error_is_told_from_an_outage(kind, message):
    assert trouble.of(message).kind == kind


@sqlite_only
def test_a_command_that_always_fails_stops_the_loop_and_one_call_retries_all(shell):
    add(shell, *(f"t{n}" for n in range(12)))
    script = 'echo "The database at localhost has refused the connection, as it does every time today"; exit 1'
    error = reply_of(loop(shell, script))["error"]
    assert (error["code"], "--failed" in error["hint"]) == ("cannot_start", True)
    assert shell("orch status")["counts"]["failed"] == 5
    assert reply_of(loop(shell, script, "--drain --keep-going"))["data"]["counts"] == {"failed": 7}
    for line in ("status", "wait --run r"):
        assert json.dumps(shell(f"orch {line}")).count("refused the connection") <= 4
    [failure] = shell("orch report")["failures"]
    assert (failure["count"], failure["reason"]) == (12, "exit")
    assert len(shell("orch retry --run r --failed")["attempts"]) == 12
    assert reply_of(loop(shell, "true"))["data"]["counts"] == {"done": 12}


def test_folders_that_cannot_be_prepared_pause_the_run(repo, team):
    run = Run(team, "--setup", "echo No space; exit 1")
    for n in range(10):
        run.add(f"t{n}")
    assert "No space" in team.refused("no_work", "inbox claim --agent w --run s")["message"]
    assert run.orch("status")["counts"]["failed"] == 3
    run.orch("run edit --setup true")
    run.orch("retry --failed")
    run.orch("resume")
    assert run.claim().folder.exists()


@sqlite_only
@pytest.mark.parametrize("where", ["run", "task", "loop"])
def test_a_check_that_hangs_is_stopped(shell, where):
    limit = {name: "--check-timeout 0.2" * (name == where) for name in ("run", "task", "loop")}
    shell(f"orch run edit --run r --goal G {limit['run']}")
    add(shell, "a", flags=f"--check 'sleep 300' {limit['task']}")
    [thread] = reply_of(loop(shell, "inbox done --summary ok; true", f"--drain {limit['loop']}"))["data"]["threads"]
    assert (thread["reason"], "timed out" in thread["summary"]) == ("check_failed", True)


@sqlite_only
def test_a_silent_command_needs_attention_and_shows_what_it_last_wrote(shell, folder):
    add(shell, "a")
    working = loop(shell, "echo Downloading; until [ -e go ]; do sleep 0.05; done", "--drain --idle-timeout 0.3")
    [item] = eventually(lambda: attention(shell))
    assert (item["kind"], item["command"]) == ("silent", "orch logs --run r --task a")
    following = shell.start("orch logs --run r --task a --follow")
    assert following.stdout.readline() == b"Downloading\n"
    [live] = shell("orch agents")["agents"][0]["attempts"]
    assert (live["activity"], live["usage"]["cost_usd"]) == ("Downloading", None)
    assert all("Downloading" in shell.run(f"orch {name}").stdout for name in ("status", "agents"))
    (folder / "go").touch()
    assert (reply_of(working)["ok"], following.wait(60), attention(shell)) == (True, 0, [])


@sqlite_only
def test_a_client_that_stays_silent_is_resumed_once_and_then_fails(shell, folder):
    add(shell, "a")
    as_pi(shell, folder, "open('told', 'a').write(sys.stdin.read()); say(type='session', id='s'); time.sleep(300)")
    [thread] = shell("inbox work --agent w --drain --client pi --idle-timeout 1.5")["threads"]
    assert (thread["reason"], (folder / "told").read_text().count("You were stopped")) == ("stalled", 1)


@sqlite_only
def test_a_client_that_has_given_its_verdict_need_not_exit_and_odd_events_fail_nothing(shell, folder):
    add(shell, "a")
    script = """
say(type='session', id='s'); say(type='brand_new', what='kept'); say(type='message_end'); print('[1]\\nno JSON')
say(type='tool_execution_end', toolCallId='c', result={'content': 'x' * 20_000_000})
used = dict(input=5, output=7, cacheRead=0, cacheWrite=0, cost={'total': 0})
say(type='message_end', message=dict(role='assistant', content='STATUS: DONE', usage=used, stopReason='stop'))
say(type='agent_settled'); time.sleep(300)"""
    as_pi(shell, folder, script)
    assert shell("inbox work --agent w --drain --client pi --idle-timeout 2")["counts"] == {"done": 1}
    assert '{"type": "brand_new", "what": "kept"}' in shell("orch logs --run r --task a")["lines"]
    totals = shell("orch report")["totals"]
    assert (totals["input_tokens"], totals["output_tokens"], totals["cost_usd"]) == (5, 7, None)
    assert "Cost: unknown. Tokens: 5 in, 7 out." in shell.run("orch report").stdout


@sqlite_only
def test_a_log_keeps_both_of_its_ends(shell):
    add(shell, "a")
    [thread] = reply_of(loop(shell, "echo first; echo STATUS: BLOCKED; yes | head -c 60M; echo last"))["data"][
        "threads"
    ]
    log = Path(thread["log"]).read_bytes()
    assert (log[:6], log[-5:], log.count(CUT), thread["reason"]) == (b"first\n", b"last\n", 1, "blocked")
    assert len(log) <= 4 * KEPT_AT_EACH_END
    assert shell("orch logs --run r --task a --limit 2")["lines"] == ["y", "last"]


@sqlite_only
@pytest.mark.skipif(sys.platform != "linux", reason="it finds them through /proc")
def test_a_server_in_a_session_of_its_own_ends_with_the_attempt(repo, shell):
    pids = repo.parent / "pids"
    serve = f"setsid sh -c 'env -i sleep 300 & echo $$ $! >> {pids}; wait' > /dev/null 2>&1 & sleep 0.2"
    run = Run(shell, "--land", "--setup", serve, "--check", serve)
    run.add("a")
    run.work(f"{serve}; touch a")
    run.finish("by-hand", {"b": "1"})
    run.orch("cleanup")
    started = pids.read_text().split()
    assert len(started) >= 12
    eventually(lambda: not any(map(is_running, started)))


@sqlite_only
def test_too_few_open_files_are_refused_before_anything_is_claimed(shell):
    add(shell, *(f"t{n}" for n in range(32)))
    line = "inbox work --agent w --json --drain --jobs 32 -- sleep 1"
    assert "--jobs 7" in json.loads(shell.run("sh -c", f"ulimit -n 256; {line}").stdout)["error"]["hint"]
    assert json.loads(shell.run("sh -c", f"ulimit -S -n 256; {line}").stdout)["data"]["counts"] == {"done": 32}


@sqlite_only
def test_a_command_that_reports_no_cost_refuses_a_run_with_only_a_cost_limit(shell):
    add(shell, "a")
    shell("orch run edit --run r --max-cost $5")
    assert "--max-tokens" in reply_of(loop(shell, "true"))["error"]["hint"]
    shell("orch run edit --run r --max-tokens 100")
    assert reply_of(loop(shell, "true"))["data"]["counts"] == {"done": 1}


def test_a_token_budget_can_be_raised_or_granted_again(shell, folder):
    add(shell, *"abc")
    shell("orch run edit --run r --max-tokens 10")
    as_pi(shell, folder, PAID + FINISH)
    working = shell.start("inbox work --agent w --drain --client pi --json")

    def is_asked_after(done):
        status = shell("orch status")
        return status["awaiting_human"] and status["counts"]["done"] == done

    eventually(lambda: is_asked_after(1))
    shell.refused("confirm_required", 2, "orch resume --run r")
    shell("orch run edit --run r --max-tokens 20")
    eventually(lambda: is_asked_after(2))
    shell("orch resume --run r --confirm")
    assert reply_of(working)["data"]["counts"] == {"done": 3}
    assert (shell("orch report")["totals"]["cost_usd"], shell("orch question list")["questions"]) == (1.5, [])


PAID = "used = dict(input=5, output=7, cacheRead=0, cacheWrite=0, cost={'total': 0.5}); say(type='session', id='s')\n"
FINISH = (
    "say(type='message_end', message=dict(role='assistant', content='STATUS: DONE', usage=used, stopReason='stop'))"
)


@sqlite_only
def test_a_grant_does_not_lift_a_pause_by_hand(shell, folder):
    add(shell, *"ab")
    shell("orch run edit --run r --max-tokens 10")
    as_pi(shell, folder, PAID + FINISH)
    shell("inbox work --agent w --once --client pi")
    assert attention(shell)[0]["command"] == "orch resume --run r --confirm"
    shell("orch pause --run r --note Later")
    assert shell("orch run edit --run r --max-tokens 100")["run"]["paused"]["reason"].endswith("Later")


@sqlite_only
def test_the_next_attempt_lets_the_last_client_say_what_it_has_used(shell, folder):
    add(shell, "a", flags="--max-attempts 2")
    as_pi(shell, folder, f"import os; os.system('inbox fail --summary No'); time.sleep(0.5)\n{PAID}{FINISH}")
    shell.run("inbox work --agent w --drain --jobs 2 --client pi")
    assert shell("orch report")["totals"]["cost_usd"] == 1


@sqlite_only
def test_a_log_has_no_credential_and_broken_text_stops_nothing(shell, folder):
    add(shell, "a")
    script = r"""import os
for half in os.environ['MY_TOKEN'][:9], os.environ['MY_TOKEN'][9:] + '\n':
    print(half, end='', flush=True, file=sys.stderr); time.sleep(0.1)
key = '-----BEGIN RSA PRIVATE KEY-----\n' + ('MIIEow0q' * 8 + '\n') * 30 + '-----END RSA PRIVATE KEY-----'
say(type='tool_execution_end', toolCallId='c', result={'content': key})
"""
    as_pi(shell, folder, script + PAID + FINISH.replace("'STATUS", r"'\ud83d \0 \U0001f600 \\u0000\nSTATUS"))
    shell.run("sh -c", "MY_TOKEN=zq81hunter2hunter2xyzw inbox work --agent w --drain --client pi")
    lines = shell("orch logs --run r --task a")["lines"]
    assert {"[redacted]", "\ufffd \ufffd \U0001f600 \\u0000"} <= set(lines)
    assert not any("MIIE" in line or "hunter" in line for line in lines)
    assert shell.task("a")["task"]["status"] == "done"


@sqlite_only
def test_a_task_that_always_meets_an_outage_blocks_no_other(shell):
    add(shell, "good")
    add(shell, "bad", flags="--priority 5")
    working = loop(shell, '[ "$ORCH_TASK" = good ] || exit 75')
    eventually(lambda: shell.task("good")["task"]["status"] == "done")
    shell("orch cancel --run r --task bad")
    assert reply_of(working)["data"]["counts"]["done"] == 1


@sqlite_only
@pytest.mark.parametrize("flags", ["", "-- --no-session"])
def test_after_ctrl_c_the_session_goes_on_in_its_folder_with_set_up_run_again(repo, shell, flags):
    out = repo.parent
    Run(shell, "--land", "--setup", f"echo >> {out}/set-ups").add("a")
    script = f"""import os; is_new = not os.path.exists('a'); open('a', 'w')
open('{out}/told', 'w').write(sys.stdin.read())
{PAID}if is_new: say(type='tool_execution_start', toolCallId='c', toolName='nap', args={{}}); time.sleep(300)
{FINISH}"""
    as_pi(shell, out, script)
    working = shell.start(f"inbox work --agent w --drain --run s --json --client pi {flags}")
    eventually(lambda: [live for live in shell("orch status")["live"] if live["activity"] == "$ nap"])
    working.send_signal(signal.SIGINT)
    assert reply_of(working)["error"]["code"] == "interrupted"
    assert shell(f"inbox work --agent w --drain --run s --json --client pi {flags}")["counts"] == {"done": 1}
    assert (out / "told").read_text().startswith("You were interrupted") == (not flags)
    assert (out / "set-ups").read_text() == "\n\n"


@sqlite_only
def test_a_run_that_the_loop_refuses_stops_no_work_for_another(shell, folder):
    add(shell, "a")
    working = loop(shell, "touch begun; until [ -e go ]; do sleep 0.05; done; sleep 0.5", "--drain --jobs 2")
    eventually((folder / "begun").exists)
    shell("orch run create --run s --max-cost 1")
    shell("orch task add --run s --task b --dispatch")
    (folder / "go").touch()
    assert reply_of(working)["error"]["code"] == "cannot_start"
    assert shell.task("a")["task"]["status"] == "done"


def test_agents_says_what_has_become_of_each_thread(team):
    threads = [team.start(task) for task in "ab"]
    team(f"inbox ask --agent w --thread {threads[0]} --prompt Q")
    team.passes("31m")
    [agent] = team("orch agents")["agents"]
    assert (agent["state"], [each["status"] for each in agent["attempts"]]) == ("stale", ["blocked", "stale"])
