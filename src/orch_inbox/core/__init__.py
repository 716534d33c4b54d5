"""The rules and their SQL. Nothing here prints, reads argv or starts a process."""
