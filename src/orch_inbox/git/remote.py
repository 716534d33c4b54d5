"""How commits get from one machine to another: through a git remote that both can reach."""

import os

from orch_inbox import credentials
from orch_inbox.errors import OrchError, RemoteAway
from orch_inbox.git import branches
from orch_inbox.git.program import Git
from orch_inbox.processes.capture import OverLimit
from orch_inbox.typing_lite import Sequence

FETCHED = "refs/orch-fetched"
"""Not `refs/` itself, where a copy of `orch/RUN/result` would hide the branch of that name."""
_SECONDS = 60


def push(git: Git, remote: str, commit: str, branch: str, unique: str) -> None:
    """Push without forcing: if the branch there holds other work, the commit gets a name that is `unique` to it."""
    if _uses_lfs(git, commit):  # its hook would do this, but we run no hooks
        call(git, "lfs", "push", remote, commit)
    for force, name in (("", branch), ("+", f"{branch}-{unique}"), ("+", f"{branches.spare(branch)}-{unique}")):
        if not (complaint := refusal_of(git, remote, f"{force}{commit}:refs/heads/{name}")):
            return
    raise OrchError("storage", f"{remote} refuses the branch {branch}: {complaint}")


def refusal_of(git: Git, remote: str, refspec: str, *flags: str) -> str | None:
    """Push, and return why the remote refused, if it did."""
    how = ("--porcelain", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no", *flags)
    status, output, complaint = _attempt(git, "push", *how, "--", remote, refspec)
    if status and "\n!" not in output:  # it never got as far as being refused
        raise _away(complaint)
    return complaint or output if status else None


def branches_on(git: Git, remote: str, *names: str) -> dict[str, str]:
    """Where those of these branches are that the remote has."""
    lines = call(git, "ls-remote", "--", remote, *(f"refs/heads/{name}" for name in names)).splitlines()
    return {ref.removeprefix("refs/heads/"): commit for commit, ref in map(str.split, lines)}


def obtain(git: Git, remote: str | None, run_id: str, commits: Sequence[str]) -> None:
    """Fetch those that the repository lacks, or raise `unreachable_commits`."""
    if not (missing := lacking(git, commits)):
        return
    if remote:
        ours = branches.usual(run_id, "*")
        refs = [f"+refs/heads/{name}:{FETCHED}/{name}" for name in (ours, branches.spare(ours))]
        how = ("--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--refmap=")
        call(git, "fetch", *how, "--", remote, *refs)
        missing = lacking(git, missing)
    if missing:
        why = f"{remote} does not have them" if remote else "the run has no --remote to fetch them from"
        message = f"{git.folder} lacks commits that this builds on, such as {missing[0][:10]}: {why}"
        raise OrchError(
            "unreachable_commits", message, "Give --workspace a checkout that has them.", commits=missing[:50]
        )


def obtain_large_files(git: Git, remote: str | None, commits: Sequence[str]) -> None:
    """Fetch their LFS objects now, with a deadline, so that no checkout has to. If all are here, nothing is sent."""
    if remote and (with_lfs := [commit for commit in dict.fromkeys(commits) if _uses_lfs(git, commit)]):
        call(git, "lfs", "fetch", remote, *with_lfs)


def call(git: Git, *args: str) -> str:
    """Run a git command that talks to another machine."""
    status, output, complaint = _attempt(git, *args)
    if status:
        raise _away(complaint)
    return output


def _attempt(git: Git, *args: str) -> tuple[int, str, str]:
    given = os.environ.get("ORCH_REMOTE_TIMEOUT", "")
    seconds = int(given) if given.isdecimal() and int(given) else _SECONDS
    try:
        status, output, complaint = git.attempt(*args, seconds=seconds)
    except OverLimit:
        raise _away(f"it took more than {seconds} s, which ORCH_REMOTE_TIMEOUT can raise") from None
    return status, output, credentials.redact(complaint, credentials.values_in(os.environ))


def _away(why: str) -> RemoteAway:
    return RemoteAway(
        "unreachable_commits", f"the git remote cannot be reached: {why}", "Nothing is lost: run this again."
    )


def _uses_lfs(git: Git, commit: str) -> bool:
    search = ("grep", "--quiet", "--fixed-strings", "filter=lfs", commit, "--", ":(top,glob)**/.gitattributes")
    return git.but(GIT_LITERAL_PATHSPECS="0").attempt(*search)[0] == 0 and git.attempt("lfs", "version")[0] == 0


def lacking(git: Git, commits: Sequence[str]) -> list[str]:
    wanted = "".join(f"{commit}\n" for commit in commits)
    answers = git("cat-file", "--batch-check", input=wanted).splitlines() if commits else []
    return [commit for commit, answer in zip(commits, answers, strict=True) if answer.endswith(" missing")]
