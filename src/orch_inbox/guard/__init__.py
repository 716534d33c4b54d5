"""The command guard: shell text split into the commands that it runs, and a policy over those."""
