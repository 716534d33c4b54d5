"""Pi."""

import json
import os
from collections.abc import Iterator, Mapping

from orch_inbox import text
from orch_inbox.clients import hook_settings
from orch_inbox.clients.adapter import Adapter, Given, Guard, Needs
from orch_inbox.clients.pi_events import PiReader

_EXTENSION = os.path.join(os.path.dirname(__file__), "pi-extension.js")


class Pi(Adapter):
    project_skills, user_skills = ".pi/skills", ".pi/agent/skills"
    guard_file = ".pi/extensions/orch-guard.js"
    not_logged_in = (
        r"^(no api key|no models available|authentication failed|oauth refresh failed|401\b|.* api error \(401\))"
    )
    reader = PiReader
    forgetful_flags = ("--no-session",)

    def command(self, executable: str, needs: Needs, given: Given) -> list[str]:
        session = given.default("--session-id", needs.session, "--no-session")
        model = given.default("--model", needs.model, "-m")
        return [executable, "-p", "--mode", "json", *model, *session, *needs.guard, *given]

    def carry_guard(self, installed: str, folder: str, given: Given, env: Mapping[str, str]) -> list[str]:
        return ["-e", self.installed_guard(folder) or installed]  # it loads one path once, but refuses two copies

    def install_guard(self, root: str, guard: Guard) -> str:
        settings = json.dumps({"inbox": guard.inbox, "policy": guard.policy, "database": guard.database})
        hook_settings.write(path := self.guard_path(root), text.read_file(_EXTENSION).replace("__SETTINGS__", settings))
        return path

    def uninstall_guard(self, installed: str) -> None:
        os.unlink(installed)

    def installed_guard(self, root: str) -> str | None:
        return path if os.path.isfile(path := self.guard_path(root)) else None

    def guard_warnings(self, installed: str, root: str) -> Iterator[str]:
        yield "Pi skips the guard in a project that it does not trust, unless started with -a or by `inbox work`."
