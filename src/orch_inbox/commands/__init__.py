"""A file for each command or group, named as users type it: `orch task add` is `add` in `orch/task.py`.

A command takes a `Context` and its options, and returns its reply. Its docstring is its help: a summary, any detail,
and lines that start with `$` as examples.
"""

import os

from orch_inbox.clock import Clock
from orch_inbox.core.records import Run
from orch_inbox.runtime.caller import Caller
from orch_inbox.runtime.command import Command
from orch_inbox.runtime.connection import Connection
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.terminal import Display, Terminal
from orch_inbox.store.base import Store
from orch_inbox.typing_lite import Mapping


def find(program: str, name: str) -> Command:
    """Import one command, and no other. A function whose name is taken ends in `_`."""
    words = name.replace("-", "_").split()
    module = __import__(f"orch_inbox.commands.{program}.{words[0]}", fromlist=["_"])
    return Command(program, name, getattr(module, f"{words[-1]}_", None) or getattr(module, words[-1]))


def new_context(db: str | None = None, *, env: Mapping[str, str] = os.environ, clock: Clock | None = None) -> Context:
    return Context(Connection(db, env, clock or Clock(), _after_change), Caller(env), Terminal(Display()))


def _after_change(store: Store, run: Run) -> None:
    if run.pipeline:
        from orch_inbox.pipeline import state_files

        try:
            state_files.refresh(store, run)
        except Exception:
            pass  # the change is made, and they are only views of it; `pipeline state` would show the fault
