"""One adapter for each agent client: its command line, its errors, its folders and its hooks."""

from orch_inbox.options import Option
from orch_inbox.typing_lite import TYPE_CHECKING, Annotated, Data, Literal, get_args

if TYPE_CHECKING:
    from orch_inbox.clients.adapter import Adapter

Name = Literal["claude", "codex", "pi"]
Client = Annotated[Name, Option("CLIENT", "claude, codex or pi.", choices=get_args(Name))]


def adapters() -> "dict[Name, Adapter]":
    from orch_inbox.clients.claude import Claude
    from orch_inbox.clients.codex import Codex
    from orch_inbox.clients.pi import Pi

    return {"claude": Claude(), "codex": Codex(), "pi": Pi()}


_PLACEHOLDERS = (
    *(".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile", ".gitconfig", ".gitmodules", ".ripgreprc"),
    *(".mcp.json", ".vscode", ".idea", ".claude", ".codex", ".agents"),
)


def may_be_a_placeholder(path: str) -> bool:
    """While a command runs, a client's sandbox puts an empty file at each path that it forbids to be created."""
    return path.rpartition("/")[2] in _PLACEHOLDERS or "/.claude/" in f"/{path}"


def sender_of(hook_event: Data) -> Name:
    """Codex's hook events are Claude Code's with two more fields."""
    return "codex" if "turn_id" in hook_event else "claude"
