"""orch + inbox: a leader and its workers share one database and speak JSON."""

__version__ = "0.2.0.dev0"
