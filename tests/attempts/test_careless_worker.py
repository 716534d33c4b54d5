"""Whatever a careless worker does, `done` delivers exactly its work or is refused, and no clean-up loses a file."""

import random

import pytest
from support.careless import BASE, CHECK, SETUP, Worker
from support.code import Run, add_remote, commit, entries, every_object, history
from support.credentials import leaks
from support.shell import git

pytestmark = pytest.mark.engine("sqlite")
SEEDS = [*range(25), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(25, 325))]


@pytest.mark.parametrize("seed", SEEDS)
def test_done_delivers_exactly_the_work_and_no_clean_up_loses_any(team, repo, tmp_path, seed):
    chance = random.Random(seed)
    base = commit(repo, BASE)
    remote = add_remote(repo) if chance.random() < 0.3 else None
    run = Run(team, "--base", base, "--setup", SETUP, *["--remote", "origin"] * bool(remote))
    red = tmp_path / "red"
    worker = Worker(chance, repo, run.start("a", "--check", f"{CHECK}; test ! -e {red}"), red)

    worker.work()
    while not worker.stopped and chance.random() < 0.3:
        worker.fail()
        if chance.random() < 0.5:
            run.orch("cleanup")
        worker.take_up(run.retry("a"))
        worker.work()

    if chance.random() < 0.85:
        reply = worker.finish()
        assert_delivered(worker, repo, reply)
        merged = run.orch("merge")
        assert entries(repo, merged["commit"]) == entries(repo, reply["thread"]["commit"])
        assert set(reply.get("left_out", ())) <= {each["path"] for each in merged["left_out"]}
        assert not [secret for secret in worker.secrets if leaks(secret, history(repo, merged["commit"]))]
    elif chance.random() < 0.5:
        worker.fail()

    run.orch("cleanup")
    if run.task("a")["status"] != "running":  # until then, a commit that it left behind may be only in its reflog
        assert lost(worker, repo) == []
    run.orch("run delete --confirm")
    assert lost(worker, repo) == []
    if remote:
        assert not [secret for secret in worker.secrets if leaks(secret, every_object(remote))]


def assert_delivered(worker, repo, reply):
    def certain(files):
        return {path: entry for path, entry in files.items() if path not in worker.uncertain}

    assert certain(entries(repo, reply["thread"]["commit"])) == certain(worker.deliverable())
    named = set(reply.get("left_out", ()))
    assert worker.credentials - worker.uncertain <= named <= worker.credentials
    assert all(path in " ".join(reply["task"]["concerns"]) for path in named)
    assert worker.uncertain or worker.deliverable() != worker.base, "it was done with no changes"


def lost(worker, repo):
    """The files that are in none of the worker's folders, in no commit on a ref, and not in the stash."""
    in_git = history(repo, "--all", *git(repo, "stash", "list", "--format=%H").split())
    return [
        path
        for path, entry in worker.files.items()
        if entry[1] not in in_git and not any(worker.entry_in(folder, path) == entry for folder in worker.folders)
    ]
