"""The refs of a landing run: its tip, and the result branch that follows it.

Each moves by compare-and-swap, and never back to an earlier tip. So a move may be repeated, or come late.
"""

from orch_inbox.errors import OrchError
from orch_inbox.git import branches, remote
from orch_inbox.git.program import Git


def private_ref(run_id: str, leaf: str = "tip") -> str:
    return f"refs/{branches.usual(run_id, leaf)}"


def advance(git: Git, run_id: str, old: str, new: str) -> None:
    ref = private_ref(run_id)
    if git.attempt("update-ref", ref, new, old)[0] and not ((at := git.commit_of(ref)) and git.contains(at, new)):
        branches.move(git, ref, new, at or "")


def stage_on(git: Git, name: str, run_id: str, new: str) -> None:
    """Give the remote a commit that is about to be the tip, so that a lander on another machine could finish."""
    remote.push(git, name, new, _staging(run_id, new), "spare")


def advance_on(git: Git, name: str, run_id: str, old: str, new: str) -> str | None:
    """Move the remote's tip, and its result branch after it. Returns why that branch lags, if it does."""
    tip, result, staging = branches.usual(run_id, "tip"), branches.usual(run_id, "result"), _staging(run_id, new)
    if _swap(git, name, tip, old, new):
        there = remote.branches_on(git, name, tip, "orch", tip.rpartition("/")[0], branches.spare(tip))
        if there.keys() - {tip, branches.spare(tip)}:  # git keeps no branch below another
            tip, result, staging = branches.spare(tip), branches.spare(result), f"{branches.spare(staging)}-spare"
        remote.obtain(git, name, run_id, [at] if (at := there.get(tip, "")) else [])
        if not (at and git.contains(at, new)) and (complaint := _swap(git, name, tip, at, new)):
            raise OrchError("storage", f"{name} refuses the branch {tip}: {complaint}")
    lags = remote.refusal_of(git, name, f"{new}:refs/heads/{result}")
    remote.refusal_of(git, name, f":refs/heads/{staging}")
    return lags and f"The branch {result} of {name} lags behind the run's tip, since it has other commits."


def _swap(git: Git, name: str, branch: str, old: str, new: str) -> str | None:
    return remote.refusal_of(git, name, f"{new}:refs/heads/{branch}", f"--force-with-lease=refs/heads/{branch}:{old}")


def _staging(run_id: str, commit: str) -> str:
    return branches.usual(run_id, f"next-{commit[:12]}")
