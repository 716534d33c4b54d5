"""The folders that work happens in: git, checks, and the processes that they need."""
