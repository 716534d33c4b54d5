"""How commits get from one machine to another: through a git remote that both can reach."""

from orch_inbox.errors import OrchError
from orch_inbox.git.program import Git
from orch_inbox.typing_lite import Sequence


def push(git: Git, remote: str, commit: str, branch: str, unique: str) -> None:
    """Never forced: if the branch there holds other work, the commit gets a name that is `unique` to it."""
    command = ("push", "--quiet", "--no-verify", "--no-signed", "--no-follow-tags", "--", remote)
    if git.attempt(*command, f"{commit}:refs/heads/{branch}")[0]:
        git(*command, f"+{commit}:refs/heads/{branch}-{unique}")


def obtain(git: Git, remote: str | None, run_id: str, commits: Sequence[str]) -> None:
    """Raises `unreachable_commits` unless the repository has them all, after a fetch if need be."""
    missing, why = _lacking(git, commits), "the run has no --remote to fetch them from"
    if missing and remote:
        refs = f"+refs/heads/orch/{run_id}/*:refs/orch/{run_id}/*"
        complaint = git.attempt(
            "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", "--", remote, refs
        )[2]
        missing, why = _lacking(git, missing), complaint or f"{remote} does not have them"
    if missing:
        message = f"{git.folder} lacks commits that this builds on, such as {missing[0][:10]}: {why}"
        raise OrchError(
            "unreachable_commits", message, "Give --workspace a checkout that has them.", commits=missing[:50]
        )


def _lacking(git: Git, commits: Sequence[str]) -> list[str]:
    all_there = not commits or git.attempt("rev-list", "--quiet", "--no-walk", *commits, "--")[0] == 0
    return [] if all_there else [commit for commit in commits if not git.commit_of(commit)]
