"""The guard's place in each client's settings."""

import json
import os
from typing import Any

from orch_inbox import installation, text
from orch_inbox.clock import HOUR, SECOND
from orch_inbox.errors import invalid
from orch_inbox.guard.policy import MAX_TIMEOUT
from orch_inbox.store import location
from orch_inbox.typing_lite import Data

# Claude Code's local file, since the hook names paths of this machine and would block every teammate.
FILES = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json", "pi": ".pi/extensions/orch-guard.js"}
_EXTENSION = os.path.join(os.path.dirname(__file__), "pi-extension.js")
_MARK = " guard hook --policy "
# Clients let the command run after any exit but 2, and Codex also after a 2 that gives no reason.
_OR_BLOCK = " || { echo 'Blocked by the orch guard.' >&2; exit 2; }"


def install(client: str, root: str, policy: str, database: str) -> str:
    path, inbox = _path(client, root), installation.command("inbox")
    if client == "pi":
        settings = json.dumps({"inbox": inbox, "policy": policy, "database": database})
        _write(path, text.read_file(_EXTENSION).replace("__SETTINGS__", settings))
        return path
    command = " ".join(map(text.quote, [*inbox, "guard", "hook", "--policy", policy, "--db", database]))
    # A hook that times out lets the command run, so ours always gives up first.
    hook = {"type": "command", "command": command + _OR_BLOCK, "timeout": (MAX_TIMEOUT + HOUR) // SECOND}
    if client == "claude":
        hook["onFailure"] = "block"
    else:
        extend_codex_to(root)
    settings_file, group = _without_ours(path), {"matcher": "Bash", "hooks": [hook]}
    if list(ours(path).values()) != [group]:  # Codex trusts a hook by its position, so none moves without need
        settings_file.setdefault("hooks", {}).setdefault("PreToolUse", []).append(group)
        _write(path, json.dumps(settings_file, indent=2, ensure_ascii=False) + "\n")
    return path


def extend_codex_to(checkout: str) -> None:
    """In a linked worktree, Codex runs the main work tree's hooks, but only if it finds this folder, even empty."""
    os.makedirs(os.path.join(checkout, ".codex"), exist_ok=True)


def uninstall(client: str, root: str) -> bool:
    if not (path := installed(client, root)):
        return False
    if client != "pi" and (rest := _without_ours(path)):
        _write(path, json.dumps(rest, indent=2, ensure_ascii=False) + "\n")
    else:
        os.unlink(path)
    return True


def installed(client: str, root: str) -> str | None:
    path = _path(client, root)
    return path if os.path.isfile(path) and (client == "pi" or _MARK in text.read_file(path)) else None


def ours(path: str) -> dict[tuple[int, int], Data]:
    """Each hook of ours, alone in a copy of its group, by the group's position and its own."""
    _without_ours(path)  # refuses a file of another shape
    return {
        (i, j): group | {"hooks": [hook]}
        for i, group in enumerate(_load(path).get("hooks", {}).get("PreToolUse", []))
        for j, hook in enumerate(group.get("hooks", []))
        if _MARK in hook.get("command", "")
    }


def _path(client: str, root: str) -> str:
    if client == "codex" and os.path.isfile(f"{root}/.git"):
        main = location.project_root(root)
        root = main if os.path.isdir(f"{main}/.git") else root
    return os.path.join(root, FILES[client])


def _load(path: str) -> Any:
    return json.loads((text.read_file(path).strip() if os.path.exists(path) else "") or "{}")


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


def _write(path: str, content: str) -> None:
    """Through a link, and with the file's own permissions: settings can hold keys."""
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o644
    installation.replace_file(os.path.realpath(path), content.encode(), mode)
