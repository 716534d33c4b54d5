"""`orch skill`"""

import os
import shutil

from orch_inbox import clients, installation
from orch_inbox.options import switch
from orch_inbox.runtime.context import Context
from orch_inbox.store import location
from orch_inbox.typing_lite import Annotated, TypedDict

ForUser = Annotated[bool, switch("For all of your projects, not just this one.")]


class Skill(TypedDict):
    name: str
    path: str
    program: str


class Skills(TypedDict):
    client: clients.Name
    skills: list[Skill]


def install(ctx: Context, *, client: clients.Client, user: ForUser = False) -> Skills:
    """Install both skills, with their programs, for Claude Code, Codex or Pi. Run it again to upgrade.

    $ orch skill install --client claude
    """
    adapter = clients.adapters()[client]
    root = os.path.expanduser("~") if user else location.settings_root(os.getcwd())
    skills = os.path.join(root, adapter.user_skills if user else adapter.project_skills)
    return {"client": client, "skills": [_install(name, os.path.join(skills, name)) for name in installation.PROGRAMS]}


def _install(name: str, folder: str) -> Skill:
    source = os.path.join(installation.PACKAGE, "skills", name)
    if os.path.realpath(source) != os.path.realpath(folder):
        without_assets = shutil.ignore_patterns("assets")
        shutil.copytree(source, folder, ignore=without_assets, dirs_exist_ok=True, copy_function=shutil.copyfile)
    location.make_hidden_folder(os.path.join(folder, "assets"))  # built for this machine, so not for git
    installation.write_program(name, program := os.path.join(folder, "assets", name))
    return {"name": name, "path": folder, "program": program}
