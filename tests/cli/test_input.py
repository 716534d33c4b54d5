"""Bad input gets an error that names the cause, and changes nothing."""

import json
import os
import resource

import apsw
import pytest
from support.shell import git

from orch_inbox import options
from orch_inbox.errors import OrchError

pytestmark = pytest.mark.engine("sqlite")

MIB = 1024 * 1024


@pytest.mark.parametrize(
    ("text", "ms"),
    [("90", 90_000), ("0.5", 500), ("90s", 90_000), ("15M", 900_000), ("2d", 172_800_000), ("1h30m", 5_400_000)],
)
def test_durations(text, ms):
    assert options.duration(text) == ms


@pytest.mark.parametrize("text", ["", "-1", "1x", "m", "1.2.3", "nan", "1e9", "30m1h", "5ms", "0", "9" * 400, "²"])
def test_not_durations(text):
    with pytest.raises(OrchError):
        options.duration(text)


@pytest.mark.parametrize("text", ["", "a" * 65, "a b", "a/b", "..", ".a", "-a", "a.", "a..b", "a.lock", "é", "a\n"])
def test_not_names(text):
    with pytest.raises(OrchError):
        options.name(text)


@pytest.mark.parametrize(
    "line",
    [
        "orch nope",
        "orch status --nope",
        "orch task",
        "orch task add --run r",
        "inbox claim --agent",
        "orch status --limit x",
        "orch status --run a --run b",
    ],
)
def test_usage_errors_are_one_json_document(shell, line):
    assert shell.refused("invalid_input", 2, line)["hint"].endswith("--help")


def test_help_and_completion(shell):
    assert "Example: orch retry" in shell.run("orch retry --help").stdout
    assert "Usage: inbox" in shell("inbox --help")["text"]
    completing = shell.env | {"_ORCH_COMPLETE": "complete_bash", "COMP_WORDS": "orch rec", "COMP_CWORD": "1"}
    assert shell.run("orch", env=completing).stdout.split() == ["reconcile"]


def test_text_is_stored_unchanged_less_its_bom(shell, folder):
    text = "  línea\r\n[bold]x[/bold]\0\x1b[31m '\"; DROP TABLE tasks; --\n\n"
    (folder / "body.txt").write_bytes(b"\xef\xbb\xbf" + text.encode())
    shell("orch task add --run r --task file --body-file body.txt")
    shell("orch task add --run r --task stdin --body-file -", input=text.encode())
    shell("orch task add --run r --task flag --body --json")
    assert [shell.task(task)["task"]["body"] for task in ("file", "stdin", "flag")] == [text, text, "--json"]
    for line in ("orch status", "orch task show --run r --task file", "orch events --run r"):
        shown = shell.run(line).stdout
        assert "línea" in shown
        assert "\x1b" not in shown
    assert "[bold]x[/bold]" in shell.run("orch task show --run r --task file").stdout


def test_text_that_is_too_long_or_not_utf8(shell, folder):
    add = "orch task add --run r --task a"
    assert "4 MiB" in shell.refused("too_large", 2, f"{add} --body-file /dev/zero")["message"]
    shell.refused("too_large", 2, f"{add} --body-file -", input=b"x" * (4 * MIB + 1))
    assert (
        "not UTF-8" in shell.refused("invalid_input", 2, f"{add} --body-file -", input="é".encode("latin-1"))["message"]
    )
    assert "not UTF-8" in shell.refused("invalid_input", 2, f"{add} --body", b"\xff")["message"]
    assert "No such file" in shell.refused("invalid_input", 2, f"{add} --body-file", b"missing\xff")["message"]
    assert shell("orch status")["tasks"] == []
    assert len(json.dumps(shell(f"{add} --body-file -", input=b"x" * 4 * MIB))) < 1000


def test_a_mistyped_path_creates_nothing(bare_shell, folder):
    assert "typo.db" in bare_shell.refused("no_database", 4, "inbox fetch --agent w --db sub/typo.db")["message"]
    assert list(folder.iterdir()) == []


def test_someone_elses_file_or_a_newer_one_is_refused_untouched(shell, folder):
    (folder / "notes.txt").write_text("Not a database. " * 100)
    apsw.Connection(str(folder / "theirs.db")).execute("CREATE TABLE t (x)")
    shell("orch backup newer.db")
    newer = apsw.Connection(str(folder / "newer.db"))
    newer.pragma("user_version", 99)
    newer.close()
    before = {path: path.read_bytes() for path in folder.glob("*.*") if path.is_file()}
    for name, code in {
        "notes.txt": "not_our_database",
        "theirs.db": "not_our_database",
        ".": "not_our_database",
        "newer.db": "newer_database",
    }.items():
        shell.refused(code, 4, f"orch init --db {name}")
    assert {path: path.read_bytes() for path in before} == before


def test_a_disk_that_takes_no_more(shell):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))

    error = shell.refused(
        "storage", 4, "orch task add --run r --task a --body-file -", input=b"x" * 3 * MIB, preexec_fn=limit
    )
    assert "disk" in error["message"]
    assert shell("orch status")["tasks"] == []
    shell("orch doctor")


def test_a_read_only_folder(shell, db):
    # Root may write anywhere, until it gives that right up.
    prefix = "setpriv --bounding-set -dac_override --inh-caps -dac_override " if os.geteuid() == 0 else ""
    db.parent.chmod(0o555)
    try:
        finished = shell.run(f"{prefix}orch task add --run r --task a --json")
    finally:
        db.parent.chmod(0o755)
    error = json.loads(finished.stdout)["error"]
    assert (finished.returncode, error["code"]) == (4, "storage")
    assert "read-only" in error["message"]
    assert shell("orch status")["tasks"] == []


def test_every_folder_of_a_repository_finds_one_hidden_database(bare_shell, repo, tmp_path):
    del bare_shell.env["ORCH_DB"]
    (repo / "sub").mkdir()
    git(repo, "worktree", "add", str(tmp_path / "linked"))
    found = {bare_shell("orch init", cwd=place)["db"] for place in (tmp_path / "linked", repo / "sub", repo)}
    assert found == {str(repo / ".orch" / "coord.db")}
    assert git(repo, "status", "--porcelain") == ""


def test_outside_git_the_nearest_database_upward_is_found(shell, folder):
    del shell.env["ORCH_DB"]
    (folder / "a" / "b").mkdir(parents=True)
    assert shell("orch status", cwd=folder / "a" / "b")["run"]["run_id"] == "r"


def test_hints_reach_the_database_that_was_named(shell):
    shell("orch run create --run other --db 'an other.db'")
    shell("orch task add --run other --task a --db 'an other.db'")
    [item] = shell("orch status --db 'an other.db'")["attention"]
    assert shell(item["command"])["task"]["status"] == "dispatched"


def test_a_backup_is_whole_and_overwrites_nothing(shell):
    shell("orch task add --run r --task a")
    shell("orch backup copy.db")
    assert shell("orch events --run r --db copy.db") == shell("orch events --run r")
    shell.refused("already_exists", 1, "orch backup copy.db")
    assert "no folder" in shell.refused("storage", 4, "orch backup missing/copy.db")["message"]
