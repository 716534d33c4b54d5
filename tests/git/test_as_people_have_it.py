"""Sparse and shallow checkouts, filters, odd files, and people's own settings and environment."""

import json
import os
import re
import shutil
import sys

import pytest
from support.code import MARKERS, Run, add_remote, changes, clone, commit, entries, export, use_tool, write
from support.credentials import token
from support.shell import git

pytestmark = [pytest.mark.usefixtures("repo"), pytest.mark.engine("sqlite")]
WORK = {"new.txt": "work\n"}


@pytest.mark.parametrize("kind", ["--cone", "--sparse-index", "--no-cone"])
def test_a_sparse_checkout_delivers_work_outside_the_cone_and_deletes_nothing(team, repo, kind):
    commit(repo, {"web/page.txt": "old\n", "api/edited.txt": "old\n", "api/absent.txt": "old\n", "db/x.txt": "old\n"})
    git(repo, "sparse-checkout", "set", kind, "web")
    run = Run(team)
    a = run.start("a")
    work = {"web/page.txt": None, "api/edited.txt": "new\n", "api/added.txt": "new\n"}
    a.write(work)
    assert a.delivers() == work
    assert (run.orch("cleanup")["kept"], (repo / "api").exists()) == ([], False)


@pytest.mark.parametrize("bit", ["--assume-unchanged", "--skip-worktree", "core.ignoreStat"])
@pytest.mark.parametrize("ending", ["done", "fail"])
def test_an_edit_that_git_was_told_not_to_look_for_is_delivered(team, repo, bit, ending):
    if bit == "core.ignoreStat":
        git(repo, "config", bit, "true")
    run = Run(team)
    a = run.start("a")
    if bit != "core.ignoreStat":
        a.git("update-index", bit, "app.txt")
    a.write(WORK | {"app.txt": "edited\n"})
    if ending == "fail":
        a.fail()
        run.orch("cleanup")
        a = run.retry("a")
    assert a.delivers() == WORK | {"app.txt": "edited\n"}


def test_a_shallow_clone_does_a_whole_run_and_stays_shallow(team, repo):
    commit(repo, {"second.txt": "x"})
    shallow = clone(add_remote(repo), "shallow", "--depth", "1")
    run = Run(team, "--workspace", shallow, "--remote", "origin")
    run.finish("a", {"a.txt": "a"})
    run.finish("b", {"b.txt": "b"})
    c = run.start("c", "--after a --after b")
    c.not_delivered("no_changes")
    c.commit(WORK)
    c.done()
    assert changes(shallow, run.orch("merge")["commit"]) == WORK | {"a.txt": "a", "b.txt": "b"}
    assert (run.orch("cleanup")["kept"], git(shallow, "rev-list", "--count", "main")) == ([], "1")


@pytest.mark.parametrize("how", ["filter", "core.autocrlf", "eol"])
def test_files_that_differ_from_their_blobs_are_unchanged_until_they_are_edited(team, repo, how):
    if how == "filter":
        git(repo, "config", "filter.shout.smudge", "tr a-z A-Z")
        git(repo, "config", "filter.shout.clean", "tr A-Z a-z")
    if how == "core.autocrlf":
        git(repo, "config", how, "true")
    else:
        commit(repo, {".gitattributes": "*.txt filter=shout\n" if how == "filter" else "*.txt text eol=crlf\n"})
    in_folder = str.upper if how == "filter" else lambda text: text.replace("\n", "\r\n")
    run = Run(team, "--setup", "echo x > litter.txt")
    a = run.start("a", "--check 'touch app.txt'")
    assert (a.folder / "app.txt").read_bytes().decode() == in_folder("one\ntwo\nthree\n")
    a.not_delivered("no_changes")
    a.write({"new.txt": in_folder(MARKERS)})
    assert a.not_delivered("unresolved") == ["new.txt"]
    a.write({"new.txt": in_folder("work\n")})
    assert a.delivers() == WORK
    assert run.orch("cleanup")["kept"] == []


def test_git_crypt_files_are_plain_in_the_worktree_and_encrypted_in_the_commit(team, repo, monkeypatch):
    use_tool(team, monkeypatch, "git-crypt")
    git(repo, "crypt", "init")
    commit(repo, {".gitattributes": "vault/** filter=git-crypt diff=git-crypt\n", "vault/plan.txt": "old plan\n"})
    assert "GITCRYPT" in entries(repo, "main")["vault/plan.txt"][1]
    run = Run(team)
    a = run.start("a")
    assert a.read("vault/plan.txt") == "old plan\n"
    a.write({"vault/plan.txt": "new plan\n", "vault/more.txt": "more\n"})
    delivered = {path: text.startswith("\0GITCRYPT") for path, text in a.delivers().items()}
    assert delivered == {"vault/plan.txt": True, "vault/more.txt": True}
    run.finish("b", WORK)
    c = run.start("c", "--after b --after a")
    assert c.read("vault/more.txt") == "more\n"
    c.done("--no-changes")
    git(repo, "merge", run.orch("merge")["branch"])
    assert (run.orch("cleanup")["kept"], (repo / "vault/plan.txt").read_text()) == ([], "new plan\n")


@pytest.mark.parametrize(
    "name",
    [
        'two\nlines\t"quoted"\\.txt',
        ":(top)*[a].txt",
        "-résumé 日本.txt",
        pytest.param(
            os.fsdecode(b"caf\xe9.txt"),
            marks=pytest.mark.skipif(sys.platform == "darwin", reason="APFS takes only UTF-8"),
            id="latin-1",
        ),
    ],
)
def test_any_file_name_can_be_work_a_by_product_a_credential_or_refused(team, repo, tmp_path, name):
    def shown(path):
        return os.fsencode(path).decode(errors="replace")

    commit(repo, {name: "old\n", f"gone/{name}": "to be deleted\n"})
    write(tmp_path / "litter", {f"built/{name}": "litter\n"})
    run = Run(team, "--setup", f"cp -R {tmp_path}/litter/built .")
    a = run.start("a")
    for text, cause in ((MARKERS, "unresolved"), (f"key = {token()}\n", "secret")):
        a.write({name: text})
        assert a.not_delivered(cause) == [shown(name)]
    work = {name: "edited\n", f"added/{name}": "added\n", f"gone/{name}": None}
    a.write(work | {f"keys/{name}": f"{token()}\n"})
    reply = a.done()
    assert changes(repo, a.result) == work
    assert (reply["left_out"], reply["by_products"]) == ([shown(f"keys/{name}")], [shown(f"built/{name}")])
    assert [each["path"] for each in run.orch("merge")["left_out"]] == reply["left_out"]
    run.orch("cleanup")
    assert (a.folder / "keys" / name).exists()


@pytest.mark.parametrize("litter", [False, True], ids=["alone", "with by-products"])
def test_files_folders_and_links_can_change_places_and_modes_are_kept(team, repo, litter):
    (repo / "link").symlink_to("app.txt")
    commit(repo, {"was-file": "file\n", "was-folder/x": "x\n", "now-link/y": "y\n", "run.sh": "true\n"})
    a = Run(team).start("a", "--check 'echo x > was-file/.coverage'" * litter)
    for name in ("was-folder", "now-link"):
        shutil.rmtree(a.folder / name)
    a.write({"was-file": None, "link": None})
    a.write({"was-file/y": "inside\n", "was-folder": "file now\n", "link": "no link now\n", "new.sh": "false\n"})
    (a.folder / "now-link").symlink_to("was-file")
    (a.folder / "dangling").symlink_to("nowhere")
    for name in ("run.sh", "new.sh"):
        (a.folder / name).chmod(0o755)
    delivered = a.delivers()
    assert {path: entries(repo, a.result).get(path) for path in delivered} == {
        **dict.fromkeys(["was-file", "was-folder/x", "now-link/y"]),
        "was-file/y": ("100644", "inside\n"),
        "was-folder": ("100644", "file now\n"),
        "link": ("100644", "no link now\n"),
        "now-link": ("120000", "was-file"),
        "dangling": ("120000", "nowhere"),
        "run.sh": ("100755", "true\n"),
        "new.sh": ("100755", "false\n"),
    }


def test_an_exec_bit_alone_is_a_change(team, repo):
    a = Run(team).start("a")
    a.not_delivered("no_changes")
    (a.folder / "app.txt").chmod(0o755)
    assert list(a.delivers()) == ["app.txt"]


@pytest.mark.parametrize(
    "settings",
    [
        "pull.twohead=ours",
        "color.ui=always",
        "status.showUntrackedFiles=no status.branch=true status.renames=copies core.quotePath=false",
        "diff.noprefix=true diff.renames=copies diff.context=0 diff.relative=true log.showSignature=true",
        "diff.external=true diff.mnemonicPrefix=true grep.patternType=fixed grep.lineNumber=true",
        pytest.param(
            "merge.conflictStyle=zdiff3 merge.autoStash=true core.splitIndex=true core.untrackedCache=true",
            marks=pytest.mark.slow,
        ),
        "GIT_OBJECT_DIRECTORY={tmp}/objects GIT_ALTERNATE_OBJECT_DIRECTORIES={objects}",
        "GIT_EXTERNAL_DIFF=true GIT_DIFF_OPTS=--unified=9 GIT_ICASE_PATHSPECS=1",
        pytest.param(
            "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=pull.twohead GIT_CONFIG_VALUE_0=ours", marks=pytest.mark.slow
        ),
    ],
    ids=lambda settings: settings.partition("=")[0],
)
def test_no_setting_or_variable_changes_what_is_delivered_or_said(team, repo, tmp_path, monkeypatch, settings):
    (tmp_path / "objects").mkdir()
    with monkeypatch.context() as patch:
        for name, value in (setting.split("=", 1) for setting in settings.split()):
            if name.startswith("GIT_"):
                export(team, patch, **{name: value.format(tmp=tmp_path, objects=repo / ".git/objects")})
            else:
                git(repo, "config", name, value)
        run = Run(team)
        for task in "ab":
            run.finish(task, {"app.txt": f"{task}\n", f"{task}.txt": task})
        c = run.start("c", "--after a --after b")
        assert (c.read("a.txt"), c.read("b.txt")) == ("a", "b")
        assert c.refused("check_failed")["details"]["files"] == ["app.txt"]
        c.write({"app.txt": "ab\n", "a.txt": f"key = {token()}\n"})
        assert c.not_delivered("secret") == ["a.txt"]
        c.write(WORK | {"a.txt": "a", ".env": "KEY=1\n"})
        assert c.done()["left_out"] == [".env"]
        merged = run.orch("merge")
        assert [place["files"] for place in run.orch("cleanup")["kept"]] == [[".env"]]
    assert changes(repo, merged["branch"]) == WORK | {"app.txt": "ab\n", "a.txt": "a", "b.txt": "b"}
    git(repo, "fsck", "--connectivity-only")


@pytest.mark.parametrize("branch", ["orch", "orch/s"])
def test_a_branch_that_is_in_the_way_of_ours_is_left_alone(team, repo, branch):
    git(repo, "branch", branch)
    run = Run(team)
    a = run.finish("a", {"a.txt": "a"})
    run.finish("b", WORK, "--after a")
    merged = run.orch("merge")
    assert (a.branch, merged["branch"]) == ("orch-s/a-1", "orch-s/result")
    assert changes(repo, merged["branch"]) == WORK | {"a.txt": "a"}
    assert (run.orch("cleanup")["kept"], git(repo, "rev-parse", branch)) == ([], git(repo, "rev-parse", "main"))


def first_refusal(team, *lines):
    replies = (team.call(line)[0] for line in lines)
    return next((json.dumps(reply["error"]) for reply in replies if not reply["ok"]), None)


def test_a_repository_that_git_does_not_trust_is_not_called_missing(team, tmp_path, monkeypatch):
    write(tmp_path, {"bin/git": f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec "{shutil.which("git")}" "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)
    lines = "orch run create --run s", "orch task add --run s --task a --execution-mode code"
    export(team, monkeypatch, PATH=f"{tmp_path}/bin:{os.environ['PATH']}", GIT_CONFIG_GLOBAL=tmp_path / "gitconfig")
    said = first_refusal(team, *lines)
    assert "safe.directory" in said
    assert not re.search("not in a git repository|no commit yet|first commit", said), said
    git(tmp_path, "config", "--global", "safe.directory", "*")
    assert first_refusal(team, *lines) is None


def test_unrelated_histories_are_not_blamed_on_gits_version(team, repo):
    run = Run(team)
    run.finish("a", {"a.txt": "a"})
    b = run.start("b")
    b.git("checkout", "--orphan", "anew")
    b.commit(WORK)
    if said := first_refusal(team, b.done_line, "orch merge --run s"):
        assert not re.search(r"2\.38|version", said), said
        assert re.search("unrelated|history|ancestor", said.replace(str(repo.parent), "")), said
    else:
        assert changes(repo, run.orch("merge")["commit"]) == WORK | {"a.txt": "a"}
