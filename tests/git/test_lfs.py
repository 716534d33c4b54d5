"""The real git-lfs, with a bare repository as the remote."""

import random
import shutil

import pytest
from support.code import Run, add_remote, clone, commit, export, raw_git, use_tool
from support.shell import git

pytestmark = pytest.mark.engine("sqlite")
POINTER = "version https://git-lfs"


def large(seed):
    return random.Random(seed).randbytes(3000).hex()


@pytest.fixture
def remote(team, repo, tmp_path, monkeypatch):
    use_tool(team, monkeypatch, "git-lfs")
    export(team, monkeypatch, GIT_CONFIG_GLOBAL=tmp_path / "gitconfig")
    raw_git(repo, "lfs", "install")
    commit(repo, {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    return add_remote(repo)


def after_the_users_push(repo, remote, branch):
    """The large files of a new clone."""
    raw_git(repo, "merge", "--ff-only", branch)
    raw_git(repo, "push", "origin", "main")
    return {path.name: path.read_text() for path in clone(remote, "later").glob("*.bin")}


def test_a_second_clone_builds_on_a_result_and_the_users_push_has_every_object(team, repo, remote):
    one, two = clone(remote, "one"), clone(remote, "two")
    files = {f"{name}.bin": large(name) for name in ("base", "a", "b")}
    commit(repo, {"base.bin": files["base.bin"]})  # which the user has not pushed
    run = Run(team, "--remote", "origin")
    run.add("a")
    run.add("b", "--after a")
    for task, checkout, needs in (("a", one, "base.bin"), ("b", two, "a.bin")):
        attempt = run.claim("--workspace", checkout)
        assert attempt.read(needs) == files[needs]
        attempt.write({f"{task}.bin": files[f"{task}.bin"]})
        attempt.done()
        assert git(checkout, "show", f"{attempt.result}:{task}.bin").startswith(POINTER)
    assert after_the_users_push(repo, remote, run.orch("merge")["branch"]) == files


@pytest.mark.parametrize(
    "flags", [pytest.param((), marks=pytest.mark.slow), ("--remote", "origin")], ids=["local", "remote"]
)
def test_the_users_later_push_uploads_what_a_worker_in_their_checkout_made(team, repo, remote, flags):
    run = Run(team, *flags)
    a = run.start("a")
    a.write({"a.bin": large("a")})
    assert {path: text.startswith(POINTER) for path, text in a.delivers().items()} == {"a.bin": True}
    branch = run.orch("merge")["branch"]
    assert run.orch("cleanup")["kept"] == []
    assert after_the_users_push(repo, remote, branch) == {"a.bin": large("a")}


@pytest.mark.slow
def test_a_retry_in_another_clone_has_a_failed_attempts_objects(team, remote):
    run = Run(team, "--remote", "origin")
    first = run.start("a")
    first.write({"a.bin": large("a")})
    first.fail()
    shutil.rmtree(first.folder)  # as if it were on another machine
    run.orch("retry --task a")
    assert run.claim("--workspace", clone(remote, "two")).read("a.bin") == large("a")
