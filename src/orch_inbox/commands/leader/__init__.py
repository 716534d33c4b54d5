"""The commands of `orch`."""
