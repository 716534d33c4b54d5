"""Committing what a worker left in its folder, without its credentials."""

import os
import shutil
from fnmatch import fnmatchcase

from orch_inbox.typing_lite import Sequence
from orch_inbox.workspace.git import Git, printable

CREDENTIALS = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".pgpass", ".npmrc", ".pypirc", ".git-credentials", ".htpasswd"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.tfstate", "kubeconfig"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "credentials", "service-account*.json", "client_secret*.json"),
    *(
        f"{stem}.{kind}"
        for stem in ("credentials", "secret", "secrets")
        for kind in ("json", "yaml", "yml", "toml", "txt")
    ),
)
HARMLESS = ("*.example", "*.sample", "*.template", "*.dist", "*.pub")
_PATHS_A_CALL = 500


def looks_like_credential(path: str) -> bool:
    name = os.path.basename(path).lower()
    return any(fnmatchcase(name, glob) for glob in CREDENTIALS) and not any(
        fnmatchcase(name, glob) for glob in HARMLESS
    )


def save(git: Git, branch: str, message: str) -> tuple[str, list[str]]:
    """Commit on top of HEAD, wherever it is, and put `branch` there. Returns the commit and the files left out.

    The caller holds the folder's lock. It works on a copy of the index, so that a lock left by a killed git
    stops nothing.
    """
    private = git("rev-parse", "--absolute-git-dir")
    ref = f"refs/heads/{branch}"
    index, scratch = os.path.join(private, "index"), os.path.join(private, "orch-index")
    ref_lock = git("rev-parse", "--path-format=absolute", "--git-path", f"{ref}.lock")
    for leftover in (scratch, f"{scratch}.lock", os.path.join(private, "HEAD.lock"), ref_lock):
        if os.path.exists(leftover):
            os.unlink(leftover)
    if os.path.exists(index):
        shutil.copy2(index, scratch)
    git.env["GIT_INDEX_FILE"] = scratch
    try:
        left_out = _stage(git)
        tree = git("write-tree")
    finally:
        del git.env["GIT_INDEX_FILE"]
    head, merging = git.commit_of("HEAD"), git.commit_of("MERGE_HEAD")
    if head and not merging and git("rev-parse", f"{head}^{{tree}}") == tree:
        commit = head
    else:
        git.identify()
        parents = [word for parent in (head, merging) if parent for word in ("-p", parent)]
        commit = git("commit-tree", tree, *parents, "-m", message.replace("\0", ""))
    os.replace(scratch, index)
    _point(git, ref, commit)
    if merging:
        git("merge", "--quit")
    return commit, printable(left_out)


def not_committed(git: Git, declared: Sequence[str]) -> list[str]:
    """What removing the folder would lose: changes, untracked files, and declared files that git ignores."""
    changed = [
        line[3:]
        for line in git.paths(
            "status", "--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"
        )
    ]
    root = os.path.realpath(git.folder)
    inside = [
        path for name in declared if (path := os.path.realpath(os.path.join(root, name))).startswith(root + os.sep)
    ]
    ignored = git.paths("ls-files", "--others", "--", *inside) if inside else []
    return printable(list(dict.fromkeys(changed + ignored)))


def _stage(git: Git) -> list[str]:
    untracked = git.paths("ls-files", "--others", "--exclude-standard")
    # A name that ends in a slash is a repository of its own, of which git would keep only a pointer.
    left_out = {path for path in untracked if path.endswith("/") or looks_like_credential(path)}
    new = [path for path in untracked if path not in left_out]
    git("add", "--update")
    for start in range(0, len(new), _PATHS_A_CALL):
        git("update-index", "--add", "--remove", "--replace", "--", *new[start : start + _PATHS_A_CALL])
    return sorted(left_out)


def _point(git: Git, ref: str, commit: str) -> None:
    """No other branch is moved: the worker may have checked out one of the user's."""
    if git.attempt("symbolic-ref", "--quiet", "HEAD")[1] == ref:
        git("update-ref", ref, commit)
        return
    if (left_behind := git.commit_of(ref)) and not git.contains(commit, left_behind):
        git("update-ref", f"{ref}-left-{left_behind[:8]}", left_behind)
    git("update-ref", ref, commit)
    git("symbolic-ref", "HEAD", ref)
