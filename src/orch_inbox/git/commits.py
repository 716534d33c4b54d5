"""Committing what a worker left in its folder, without its credentials."""

import os
import shutil
from fnmatch import fnmatchcase

from orch_inbox.git.program import Git, printable
from orch_inbox.typing_lite import Sequence

CREDENTIALS = (
    *(".env", ".env[._-]*", "*.env", ".envrc", ".dev.vars", ".secrets", ".netrc", ".pgpass", ".npmrc", ".pypirc"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx", ".htpasswd", "kubeconfig"),
    *(
        "*.tfstate",
        "*.tfstate.backup",
        "*.tfvars",
        "id_rsa*",
        "id_dsa*",
        "id_ecdsa*",
        "id_ed25519*",
        ".git-credentials",
    ),
    *("credentials", ".credentials.json", "auth.json", "token.json", "service-account*.json", "client_secret*.json"),
    *(
        f"{stem}.{kind}"
        for stem in ("credentials", "secret", "secrets")
        for kind in ("json", "yaml", "yml", "toml", "txt")
    ),
    *("**/.ssh/*", "**/.aws/*", "**/.kube/config", "**/.docker/config.json"),
)
HARMLESS = ("*.example", "*.sample", "*.template", "*.dist", "*.pub")
_PATHS_A_CALL = 500


def looks_like_credential(path: str) -> bool:
    def fits(globs: Sequence[str]) -> bool:
        return any(
            fnmatchcase(f"/{path}".lower() if "/" in glob else os.path.basename(path).lower(), glob) for glob in globs
        )

    return fits(CREDENTIALS) and not fits(HARMLESS)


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


def not_committed(git: Git, declared: Sequence[str], start: str) -> list[str]:
    """What removing the folder would lose: changes, untracked files, declared files that git ignores, and
    the commits of a repository inside it, of which ours has only a pointer."""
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
    entries = git.paths("diff", "--raw", "--no-renames", "--ignore-submodules=none", start, "HEAD")
    nested = [
        path
        for modes, path in zip(entries[::2], entries[1::2], strict=True)
        if " 160000 " in modes and os.path.exists(os.path.join(root, path, ".git"))
    ]
    return printable(list(dict.fromkeys(changed + ignored + nested)))


def _stage(git: Git) -> list[str]:
    # Agents run `git add --all` without looking, which does not make a credential theirs to commit.
    staged = [
        *filter(looks_like_credential, git.paths("diff", "--cached", "--name-only", "--no-renames", "--diff-filter=A"))
    ]
    if staged and not git.commit_of("MERGE_HEAD"):  # in a merge, they were committed upstream
        git("update-index", "--force-remove", "--", *staged)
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
