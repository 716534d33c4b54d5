"""What is particular to PostgreSQL. The rules themselves run on both databases, everywhere else."""

import json

import psycopg
import pytest
from support.postgres import PASSWORD, Postgres
from support.shell import asset, eventually, git, reply_of

from orch_inbox.store.address import split_passwords

pytestmark = pytest.mark.engine("postgres")


@pytest.mark.parametrize(
    ("url", "shown", "password"),
    [
        ("postgresql://me:p%40ss@db:5432/x?sslmode=require", "postgresql://me@db:5432/x?sslmode=require", "p@ss"),
        ("postgres://me:a@b/c?d@db/x", "postgres://me@db/x", "a@b/c?d"),
        ("postgresql://db/x?password=p&user=me", "postgresql://db/x?user=me", "p"),
        ("postgresql://db:5432/x?user=me@corp", "postgresql://db:5432/x?user=me@corp", None),
    ],
)
def test_a_password_is_kept_apart(url, shown, password):
    assert split_passwords(url) == (shown, {"password": password} if password else {})


def test_a_password_works_and_appears_nowhere(repo, bare_shell, folder):
    with Postgres("-c fsync=off", auth="scram-sha-256") as server:
        url = server.url("postgres", f"orch:{PASSWORD}")
        lines = [
            "orch init",
            "orch run create --run r",
            "orch task add --run r --task a",
            "orch status",
            "orch dispatch --run r",
            "inbox guard install --client claude",
        ]
        said = [bare_shell(line, "--db", url) for line in lines]
        script = "cat; echo $ORCH_DB; inbox done --summary mine"
        said.append(bare_shell(f"{asset('inbox')} work --agent w --once --db {url} -- sh -c", script))
        assert said[-1]["threads"][0]["summary"] == "mine"
        said.append(bare_shell.refused("invalid_input", 2, "orch status", url))
        said.append(bare_shell.refused("storage", 4, "orch status --db", url.replace(PASSWORD, PASSWORD + "x")))
    said.append(bare_shell.refused("storage", 4, "orch status --db", url))
    written = [
        path.read_bytes() for hidden in (".orch", ".claude") for path in (folder / hidden).rglob("*") if path.is_file()
    ]
    assert b"s3cret" not in json.dumps(said).encode() + b"".join(written)


def test_our_tables_have_a_schema_of_their_own_and_anothers_is_refused(bare_shell, db):
    bare_shell.refused("no_database", 4, "orch status")
    with psycopg.connect(db, autocommit=True) as connection:
        connection.execute("CREATE TABLE tasks (theirs int); CREATE SCHEMA orch; CREATE TABLE orch.x ()")
        bare_shell.refused("not_our_database", 4, "orch init")
        connection.execute("DROP TABLE orch.x")
        bare_shell("orch run create")
        connection.execute("COMMENT ON SCHEMA orch IS 'orch-inbox format 99'")
    bare_shell.refused("newer_database", 4, "orch status")


def test_a_copy_there_and_back_gives_the_same_and_goes_on_the_same(team, folder, postgres):
    text = "NUL \0, \uffff0 and é"
    team.add("a", "--dispatch --body", text)
    thread = team.claim()
    question = team(f"inbox ask --agent w --thread {thread} --prompt Q")["question"]["question_id"]
    team(f"orch question answer {question} --answer", text)
    team(f"inbox done --agent w --thread {thread} --summary", text)
    team.wait()
    file, back = str(folder / "copy.db"), postgres.new_database()
    team("orch db copy --to", file)
    team("orch db copy --db", file, "--to", back)
    team.refused("already_exists", "orch db copy --to", back)
    for line in ("orch status", f"inbox show --thread {thread}", "orch events --run r", "orch audit"):
        replies = [team(line, "--db", where) for where in (team.db, file, back)]
        assert replies[0] | {"brief": 0} == replies[1] | {"brief": 0} == replies[2] | {"brief": 0}
    for where in (file, back):
        assert team("orch task show --run r --task a --db", where)["task"]["body"] == text
        team("orch task add --run r --task b --db", where)
        assert team.wait(f"--db '{where}'") == [("task_ready", "b")]


def test_waits_and_loops_ride_out_a_restart(bare_shell, folder):
    with Postgres() as server:
        shell = bare_shell
        shell.env["ORCH_DB"] = server.url("postgres")
        shell("orch run create --run r")
        for task in ("a", "b --after a"):
            shell(f"orch task add --run r --task {task} --dispatch")
        waiter = shell.start("orch wait --run r --for run_done --json")
        script = "echo $ORCH_TASK >> ran; until [ -e go ]; do sleep 0.02; done; touch calling; inbox done --summary ok"
        loop = shell.start("inbox work --agent w --drain --json -- sh -c", script)
        with psycopg.connect(shell.env["ORCH_DB"], autocommit=True) as connection:
            eventually(
                lambda: (
                    (folder / "ran").exists()
                    and connection.execute(
                        "SELECT COUNT(*) >= 4 FROM pg_stat_activity WHERE backend_type = 'client backend'"
                    ).fetchone()[0]
                )
            )
        server.control("stop", "--mode", "immediate")
        (folder / "go").touch()
        eventually((folder / "calling").exists)
        server.control("start")
        assert reply_of(loop)["data"]["counts"] == {"done": 2}
        assert reply_of(waiter)["ok"]
        assert (folder / "ran").read_text().split() == ["a", "b"]


@pytest.mark.engine("sqlite", "postgres")
def test_results_travel_between_checkouts_only_by_a_remote(team, repo, tmp_path):
    git(tmp_path, "clone", "--bare", str(repo), "remote.git")
    git(repo, "remote", "add", "origin", str(tmp_path / "remote.git"))
    for name in ("one", "two"):
        git(tmp_path, "clone", "remote.git", name)

    def do(run, checkout):
        claimed = team(f"inbox claim --agent w --run {run} --workspace {tmp_path / checkout}")
        (tmp_path / claimed["workspace"]["path"] / f"{checkout}.txt").write_text("x")
        team.done(claimed["thread"]["thread_id"])

    def plan(run):
        for task in ("a", "b --after a"):
            team(f"orch task add --run {run} --task {task} --execution-mode code --dispatch")

    plan("r")
    do("r", "one")
    before = team.events()
    assert (
        "--remote"
        in team.refused("unreachable_commits", f"inbox claim --agent w --workspace {tmp_path}/two")["message"]
    )
    assert team.events() == before
    git(repo, "commit", "--allow-empty", "-m", "Not pushed by its author")
    team("orch run create --run s --remote origin")
    plan("s")
    do("s", "one")
    do("s", "two")
    assert {"one.txt", "two.txt"} <= set(
        git(repo, "ls-tree", "--name-only", team("orch merge --run s")["branch"]).split()
    )
