"""One adapter for each agent client: its command line, its errors, its folders and its hooks."""

import os

from orch_inbox.options import Option
from orch_inbox.typing_lite import TYPE_CHECKING, Annotated, Data, Literal, get_args

if TYPE_CHECKING:
    from orch_inbox.clients.adapter import Adapter, Driver

Name = Literal["claude", "codex", "pi"]
Client = Annotated[Name, Option("CLIENT", "claude, codex or pi.", choices=get_args(Name))]
Runnable = Literal[Name, "opencode", "gemini", "acp"]
RunnableClient = Annotated[
    Runnable,
    Option(
        "CLIENT",
        "claude, codex, pi, opencode or gemini; or acp, for a COMMAND that speaks the Agent Client Protocol.",
        choices=("claude", "codex", "pi", "opencode", "gemini", "acp"),
    ),
]


def adapters() -> "dict[Name, Adapter]":
    from orch_inbox.clients.claude import Claude
    from orch_inbox.clients.codex import Codex
    from orch_inbox.clients.pi import Pi

    return {"claude": Claude(), "codex": Codex(), "pi": Pi()}


def driver(name: Runnable) -> "Driver":
    from orch_inbox.clients.acp import Acp, Gemini, OpenCode

    drivers: dict[str, Driver] = {"acp": Acp(), "gemini": Gemini(), "opencode": OpenCode()}
    return drivers.get(name) or next(adapter for its, adapter in adapters().items() if its == name)


_PLACEHOLDERS = (
    *(".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile", ".gitconfig", ".gitmodules", ".ripgreprc"),
    *(".mcp.json", ".vscode", ".idea", ".claude", ".codex", ".agents"),
    *(".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".claude/commands", ".claude/skills"),
)


def is_a_placeholder(root: str, path: str, subfolder: str) -> bool:
    """While a command runs, a client's sandbox puts an empty file at each path that it forbids to be created."""
    if "/." not in f"/{path}" or (found := os.lstat(f"{root}/{path}")).st_size:
        return False
    is_read_only = not found.st_mode & 0o222  # as Claude Code makes them, whatever their names
    return is_read_only or f"/{path}".removeprefix(f"{subfolder}/").lstrip("/") in _PLACEHOLDERS


def sender_of(hook_event: Data) -> Name:
    """Codex's hook events are Claude Code's with two more fields."""
    return "codex" if "turn_id" in hook_event else "claude"
