"""One typed function a command. Each takes a `Context` and its options, and returns plain data.

A command's docstring is its help: a summary, any detail, and lines that start with `$` as examples.
"""
