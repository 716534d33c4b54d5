"""Which files count as credentials, and how they are kept out of every commit that travels."""

import base64
import hashlib

import pytest
from support.code import Run, add_remote, changes, commit, every_object, history
from support.credentials import armour, leaks, password, pem, private_key, token

pytestmark = pytest.mark.usefixtures("repo")
sqlite = pytest.mark.engine("sqlite")
WORK = {"new.txt": "work\n"}


@sqlite
@pytest.mark.parametrize("staged", [False, True], ids=["untracked", "staged"])
def test_a_new_file_is_left_out_for_what_it_holds_or_for_a_name_that_means_nothing_else(team, repo, staged):
    credentials = {
        **{f"{kind}.py": f'KEY = "{token(kind)}"\n' for kind in ("github", "aws", "slack", "anthropic")},
        **{f"keys/{kind or 'plain'}.txt": private_key(kind) for kind in ("RSA", "OPENSSH", "EC", "")},
        "account.json": '{"private_key": "' + private_key("").replace("\n", "\\n") + '"}\n',
        "long.log": "Nothing to see here.\n" * 10_000 + f"{token()}\n",
        ".env.example": f"TOKEN={token()}\n",
        ".env": f"DB_PASSWORD={password()}\n",
        "api/.env": "DEBUG=1\n",
        "deploy/id_rsa": "x\n",
    }
    a = Run(team).start("a")
    a.write(WORK | credentials)
    if staged:
        a.git("add", "--all")
    reply = a.done()
    assert changes(repo, a.result) == WORK
    assert sorted(reply["left_out"]) == sorted(credentials)
    assert not leaks(credentials["github.py"], str(reply))


@sqlite
def test_a_new_file_that_only_sounds_like_a_credential_is_delivered(team):
    digest = base64.b64encode(hashlib.sha512(b"pad").digest()).decode()
    work = {
        "src/id_rsa_parser.py": f'HEADER = "{armour("BEGIN", "RSA PRIVATE KEY")}"\n',
        "k8s/secret.yaml": "kind: Secret\nstringData:\n  password: ${DB_PASSWORD}\n",
        "locales/en/auth.json": '{"password": "Password", "token": "Your token has expired"}\n',
        "certs/ca.pem": pem("CERTIFICATE"),
        "deploy/id_rsa.pub": f"ssh-rsa {digest} pat@example.com\n",
        ".env.example": "API_TOKEN=\n",
        "package-lock.json": f'{{"integrity": "sha512-{digest}"}}\n',
        "settings.py": 'TOKEN = os.environ["API_TOKEN"]\n',
        "style.css": ".task-list-item-checkbox-wrapper-container, .sk-folding-cube-animation-delay {}\n",
    }
    a = Run(team).start("a")
    a.write(work)
    assert a.delivers() == work


@sqlite
@pytest.mark.parametrize("how", ["git mv", "mv", "committed"])
def test_a_tracked_file_that_was_moved_is_always_committed(team, repo, how):
    files = {"en/auth.json": '{"login": "Log in"}\n', "test.key": private_key(), ".env": "LANG=en\n"}
    commit(repo, {f"locales/{name}": text for name, text in files.items()})
    a = Run(team).start("a")
    if how == "mv":
        (a.folder / "locales").rename(a.folder / "i18n")
    else:
        a.git("mv", "locales", "i18n")
    if how == "committed":
        a.commit({})
    gone = {f"locales/{name}": None for name in files}
    assert a.delivers() == gone | {f"i18n/{name}": text for name, text in files.items()}


def test_a_line_with_a_credential_in_a_tracked_file_is_refused(team, repo):
    secret, a = token(), Run(team).start("a")
    a.write(WORK | {"app.txt": f"one\nkey = {secret}\n"})
    error = a.refused("not_delivered")
    assert (error["details"]["cause"], error["details"]["files"]) == ("secret", ["app.txt"])
    assert not leaks(secret, str(error))
    a.write({"app.txt": "one\nkey = $KEY\n"})
    assert a.delivers() == WORK | {"app.txt": "one\nkey = $KEY\n"}
    assert not leaks(secret, history(repo, a.result))


@sqlite
def test_only_added_lines_count_in_a_tracked_file(team, repo):
    old = f"sample = {token()}\n"
    commit(repo, {"fixture.cfg": old, "leak.cfg": f"key = {token()}\n", ".env": "DEBUG=0\n"})
    a = Run(team).start("a")
    work = {"fixture.cfg": f"{old}more = 1\n", "leak.cfg": "key =\n", ".env": "DEBUG=1\n"}
    a.write(work | {"fixture.cfg": f"{old}real = {token()}\n"})
    assert a.not_delivered("secret") == ["fixture.cfg"]
    a.write(work)
    assert a.delivers() == work


@sqlite
@pytest.mark.parametrize("where", [".env", "config.py", "removed again", "the message"])
def test_the_workers_own_commit_with_a_credential_is_refused_until_it_is_undone(team, repo, where):
    remote, secret = add_remote(repo), password() if where == ".env" else token()
    run = Run(team, "--remote", "origin")
    a = run.start("a")
    name = ".env" if where == ".env" else "config.py"
    if where == "the message":
        a.commit(WORK, f"Log in with {secret}")
        a.not_delivered("secret")
    else:
        a.commit(WORK | {name: f"API_TOKEN={secret}\n"})
        if where == "removed again":
            a.commit({name: None})
        assert a.not_delivered("secret") == [name]
    a.git("reset", "--soft", "main")
    assert a.done().get("left_out", []) == [name] * (where == name)
    merged = run.orch("merge")["commit"]
    assert changes(repo, merged) == WORK
    run.orch("cleanup")
    assert not leaks(secret, history(repo, merged) + every_object(remote))


@sqlite
@pytest.mark.parametrize("ending", ["fail", "retry --force", "cleanup"])
def test_such_a_commit_is_never_pushed_and_a_retry_gets_its_files_uncommitted(team, repo, ending):
    remote, secret = add_remote(repo), token()
    run = Run(team, "--remote", "origin")
    first = run.start("a")
    first.commit(WORK | {"config.py": f"KEY = '{secret}'\n"})
    first.write({"later.txt": "later\n"})
    if ending != "retry --force":
        first.fail()
    if ending == "cleanup":
        run.orch("cleanup")
    second = run.retry("a", "--force")
    assert not leaks(secret, every_object(remote) + history(second.folder, "HEAD"))
    assert secret in second.read("config.py")
    second.write({"config.py": "KEY = None\n"})
    assert second.delivers() == WORK | {"config.py": "KEY = None\n", "later.txt": "later\n"}
    assert not leaks(secret, every_object(remote) + history(repo, run.orch("merge")["commit"]))


@sqlite
def test_a_failed_attempts_line_with_a_credential_does_not_slip_through_a_retry(team, repo):
    remote, secret = add_remote(repo), token()
    run = Run(team, "--remote", "origin")
    first = run.start("a")
    first.write({"app.txt": f"work\nkey = {secret}\n"})
    first.fail()
    assert not leaks(secret, every_object(remote))
    second = run.retry("a")
    assert second.not_delivered("secret") == ["app.txt"]
    second.write({"app.txt": "work\n"})
    assert second.delivers() == {"app.txt": "work\n"}
    assert not leaks(secret, every_object(remote) + history(repo, second.result))


@sqlite
@pytest.mark.parametrize("how", ["new", "tracked", "committed"])
def test_include_commits_a_fixture_with_a_concern_and_covers_nothing_else(team, repo, how):
    run, name = Run(team), "app.txt" if how == "tracked" else "tests/test.key"
    a, fixture = run.start("a"), {name: private_key()}
    (a.commit if how == "committed" else a.write)(fixture)
    a.write({".env": f"TOKEN={token()}\n"})
    reply = a.done("--include", name)
    assert (changes(repo, a.result), reply["left_out"]) == (fixture, [".env"])
    assert name in " ".join(reply["task"]["concerns"])
    b = run.start("b", "--after a")  # for which it is a tracked file like any other
    b.write(WORK)
    assert b.delivers() == fixture | WORK


@pytest.mark.engine("sqlite")
@pytest.mark.parametrize("ends", ["fails", "is cancelled"])
def test_a_value_stays_a_secret_for_a_leader_who_does_not_have_it(team, repo, ends):
    run = Run(team)
    team.env["MYSQL_PWD"] = value = "made-up-0123456789-value"
    first = run.start("a")
    del team.env["MYSQL_PWD"]
    first.write({"app.txt": f"{value}\n", "new.cfg": value, "work.txt": "work\n"})
    (first.folder / "link").symlink_to(value)
    if ends == "fails":
        first.fail()
        assert run.retry("a").not_delivered("secret") == ["app.txt"]
    run.orch("cancel --task a")
    assert run.orch("cleanup")["removed"] == []
    assert value not in every_object(repo)


@pytest.mark.engine("sqlite")
def test_the_values_in_the_projects_env_file_are_secrets_too(team, repo):
    value = "made-up-0123456789-value"
    commit(repo, {".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    (repo / ".env").write_text(f"\ufeffDB_PASSWORD='{value}'\r\nPOSTGRES_PASSWORD=postgres\r\n")
    attempt = Run(team).start("a", "--check", "cat .env; test -e .env.example")
    attempt.write({"work.txt": "work\n"})
    output = attempt.refused("check_failed")["details"]["output"]
    assert (value in output, "=postgres" in output) == (False, True)
    attempt.write({".env.example": attempt.read(".env")})
    assert attempt.done()["left_out"] == [".env.example"]
