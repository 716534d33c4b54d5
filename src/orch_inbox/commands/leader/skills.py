"""Putting the two skills where an agent client looks for them."""

import os
import shutil

from orch_inbox import installation
from orch_inbox.commands.context import Context
from orch_inbox.commands.shared_options import Client
from orch_inbox.options import switch
from orch_inbox.store import location
from orch_inbox.typing_lite import Annotated, Data

ForUser = Annotated[bool, switch("For all of your projects, not just this one.")]

_IN_PROJECT = {"claude": ".claude/skills", "codex": ".agents/skills", "pi": ".pi/skills"}
_IN_HOME = _IN_PROJECT | {"pi": ".pi/agent/skills"}


def install(ctx: Context, *, client: Client, user: ForUser = False) -> Data:
    """Install both skills, with their programs, for Claude Code, Codex or Pi. Run it again to upgrade.

    $ orch skill install --client claude
    """
    root = os.path.expanduser("~") if user else location.settings_root(os.getcwd())
    skills = os.path.join(root, (_IN_HOME if user else _IN_PROJECT)[client])
    installed = []
    for name in installation.PROGRAMS:
        folder = os.path.join(skills, name)
        source = os.path.join(installation.PACKAGE, "skills", name)
        if os.path.realpath(source) != os.path.realpath(folder):
            shutil.copytree(
                source,
                folder,
                ignore=shutil.ignore_patterns("assets"),
                dirs_exist_ok=True,
                copy_function=shutil.copyfile,
            )
        location.make_hidden_folder(os.path.join(folder, "assets"))  # built for this machine, so not for git
        program = os.path.join(folder, "assets", name)
        installation.write_program(name, program)
        installed.append({"name": name, "path": folder, "program": program})
    return {"client": client, "skills": installed}
