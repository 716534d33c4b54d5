"""Making sure that a loop may open as many files as its jobs need."""

import resource

from orch_inbox.errors import OrchError

_FOR_THE_LOOP, _FOR_A_JOB = 48, 28


def make_room_for(jobs: int) -> None:
    """Our children inherit the limit, so it is raised no further than that."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = _FOR_THE_LOOP + _FOR_A_JOB * jobs
    if hard != resource.RLIM_INFINITY and hard < needed:
        most = (hard - _FOR_THE_LOOP) // _FOR_A_JOB
        message = f"{jobs} jobs need {needed} open files, and the limit here is {hard}; no task was claimed"
        raise OrchError("cannot_start", message, "Raise `ulimit -n`" + f", or give --jobs {most}." * (most > 0))
    if soft != resource.RLIM_INFINITY and soft < needed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
