"""Finding the results that do not go together, with as few runs of a check as it takes."""

from bisect import bisect_left

from orch_inbox.typing_lite import Callable, Sequence


def fewest_that_fail(count: int, least: int, fail: Callable[[int], object]) -> int:
    """All `count` of them fail together. Returns how few of the first ones do so too."""
    return bisect_left(range(count), True, lo=least, key=lambda n: bool(fail(n)))


def clashing(results: Sequence[str], fails: Callable[[Sequence[str]], bool], *, keep_first: bool) -> list[str]:
    """They fail together. Returns the first that makes those before it fail, and the one that it fails with.

    None is to blame if the base fails by itself. With `keep_first`, the check means nothing without the first result.
    """
    least = int(keep_first)
    count = fewest_that_fail(len(results), least, lambda n: fails(results[:n]))
    if count <= least:
        return list(results[:count])
    culprit = results[count - 1]
    needed = fewest_that_fail(count - 1, least, lambda n: fails([*results[:n], culprit]))
    return [*results[:needed][-1:], culprit]
