"""Time, in whole milliseconds since the epoch."""

import time

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
FOREVER = 1000 * 365 * DAY


class Clock:
    """The one source of the time. Tests replace it, so that none sleeps toward an expiry."""

    def now(self) -> int:
        return time.time_ns() // 1_000_000

    def on_server(self, its_time: int) -> int:
        """Machines that share a server go by its clock, since their own differ."""
        return its_time


def iso(ms: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(ms // SECOND)) + f".{ms % SECOND:03d}Z"


def span(ms: int) -> str:
    """A duration as people say it, to two units: `45s`, `1h30m`."""
    if ms < MINUTE:
        return f"{ms / SECOND:g}s" if ms < SECOND else f"{ms // SECOND}s"
    units = ((DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s"))
    first = next(i for i, (size, _) in enumerate(units) if ms >= size)
    (large, large_name), (small, small_name) = units[first : first + 2]
    rest = ms % large // small
    return f"{ms // large}{large_name}" + (f"{rest}{small_name}" if rest else "")
