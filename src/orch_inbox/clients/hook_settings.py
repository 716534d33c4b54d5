"""The guard's place in a settings file of hooks, whose shape Claude Code and Codex share."""

import json
import os
from typing import Any

from orch_inbox import installation, text
from orch_inbox.clients.adapter import Adapter, Guard
from orch_inbox.errors import invalid
from orch_inbox.typing_lite import Data

_MARK = " guard hook --policy "
# Clients let the command run after any exit but 2, and Codex also after a 2 that gives no reason.
_OR_BLOCK = " || { echo 'Blocked by the orch guard.' >&2; exit 2; }"


class HookedAdapter(Adapter):
    def installed_guard(self, root: str) -> str | None:
        return path if _MARK in read(path := self.guard_path(root)) else None

    def uninstall_guard(self, installed: str) -> None:
        if rest := _without_ours(installed):
            write(installed, json.dumps(rest, indent=2, ensure_ascii=False) + "\n")
        else:
            os.unlink(installed)


def install(path: str, guard: Guard, **more: str) -> str:
    words = [*guard.inbox, "guard", "hook", "--policy", guard.policy, "--db", guard.database]
    hook = {
        "type": "command",
        "command": " ".join(map(text.quote, words)) + _OR_BLOCK,
        "timeout": guard.timeout,
        **more,
    }
    settings, group = _without_ours(path), {"matcher": "Bash", "hooks": [hook]}
    if list(ours(path).values()) != [group]:  # Codex trusts a hook by its position, so none moves without need
        settings.setdefault("hooks", {}).setdefault("PreToolUse", []).append(group)
        write(path, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
    return path


def ours(path: str) -> dict[tuple[int, int], Data]:
    """Each hook of ours, alone in a copy of its group, by the group's position and its own."""
    _without_ours(path)  # refuses a file of another shape
    return {
        (i, j): group | {"hooks": [hook]}
        for i, group in enumerate(_load(path).get("hooks", {}).get("PreToolUse", []))
        for j, hook in enumerate(group.get("hooks", []))
        if _MARK in hook.get("command", "")
    }


def read(path: str) -> str:
    return text.read_file(path) if os.path.isfile(path) else ""


def _load(path: str) -> Any:
    return json.loads(read(path).strip() or "{}")


def _without_ours(path: str) -> Data:
    try:
        settings = _load(path)
        hooks = settings.get("hooks", {})
        for group in list(groups := hooks.get("PreToolUse", [])):
            others = [hook for hook in group.get("hooks", []) if _MARK not in hook.get("command", "")]
            if len(others) < len(group.get("hooks", [])):
                group["hooks"] = others
                if not others:
                    groups.remove(group)
    except (ValueError, AttributeError, TypeError) as error:
        raise invalid(f"{path} is not valid settings, and was left as it is: {error}") from None
    if not groups:
        hooks.pop("PreToolUse", None)
    return {key: value for key, value in settings.items() if key != "hooks" or value}


def write(path: str, content: str) -> None:
    """Write through a link, and with the file's own permissions: settings can hold keys."""
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o644
    installation.replace_file(os.path.realpath(path), content.encode(), mode)
