"""Reads a case from its Markdown page."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

SKILLS = ("orch", "inbox")
_HEADING_OR_BLOCK = re.compile(r"^(#{2,3}) ([^\n]+)$|^```\w+\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_AGENT_ROW = re.compile(r"^\| `([\w-]+)` \| (\w+) \|", re.MULTILINE)


class CaseFailed(Exception):
    pass


@dataclass(frozen=True)
class Role:
    name: str
    steps: str
    skill: str | None  # None for a role that is a shell script in both modes
    prompt: str


@dataclass(frozen=True)
class Case:
    preconditions: str
    roles: list[Role]
    validation: str
    assertions: str


def read(path: Path) -> Case:
    text = path.read_text(encoding="utf-8")
    blocks = _code_blocks(text)

    def required(section: str, role: str = "") -> str:
        if code := blocks.get((section, role)):
            return code
        raise CaseFailed(f"the page has no code block under {section}" + (f" for {role}" if role else ""))

    roles = []
    for name, skill in _AGENT_ROW.findall(text):
        if skill in SKILLS:
            roles.append(Role(name, required("Steps", name), skill, required("Prompts", name)))
        elif skill == "scripted":
            roles.append(Role(name, required("Steps", name), None, ""))
        else:
            raise CaseFailed(f"the skill of {name} must be orch, inbox or scripted, not {skill}")
    if not roles:
        raise CaseFailed("the page has no table of agents")
    if unknown := {name for _, name in blocks} - {"", *(role.name for role in roles)}:
        raise CaseFailed(f"the table of agents lacks {', '.join(sorted(unknown))}")
    return Case(required("Preconditions"), roles, required("Validation commands"), required("Assertions"))


def _code_blocks(text: str) -> dict[tuple[str, str], str]:
    """By section and role. A third-level heading names the roles that its blocks are for."""
    blocks: dict[tuple[str, str], str] = defaultdict(str)
    section, roles = "", [""]
    for level, heading, code in _HEADING_OR_BLOCK.findall(text):
        if level == "##":
            section, roles = heading, [""]
        elif level:
            roles = heading.split(", ")
        else:
            for role in roles:
                blocks[section, role] += code
    return blocks
