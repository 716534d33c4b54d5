"""Child processes. They start through `posix_spawn`, since importing `subprocess` would add half to a call."""
