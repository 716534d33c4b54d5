"""What a pipeline starts from: an idea, a spec, or a preset with a spec and a recorded interview."""

import os
import re
import unicodedata
from typing import Any, NamedTuple

from orch_inbox import pipeline, text
from orch_inbox.core import forms
from orch_inbox.errors import did_you_mean, invalid
from orch_inbox.plans import files

_MAX_PAUSE = 60_000


class Turn(NamedTuple):
    label: str
    heading: str
    text: str
    is_user: bool
    pause: float  # seconds


class Source(NamedTuple):
    name: str
    slug: str
    idea: str = ""
    spec: str | None = None
    turns: tuple[Turn, ...] = ()


def choose(idea: str | None, spec: str | None, preset: str | None) -> Source | None:
    given = [(read, value) for read, value in ((from_idea, idea), (from_spec, spec), (from_preset, preset)) if value]
    if len(given) > 1:
        raise invalid("give only one of --idea, --spec and --preset")
    return next((read(value) for read, value in given), None)


def from_idea(idea: str) -> Source:
    name = " ".join(idea.strip().partition("\n")[0].split()[:8])[:80]
    return Source(name, _slug(name), idea=idea)


def from_spec(path: str) -> Source:
    spec = text.read_file(path).replace("\r\n", "\n")
    if not spec.strip():
        raise invalid(f"the spec {path} is empty")
    heading = re.search(r"^#+[ \t]+(\S.*)", spec, re.MULTILINE)
    name = (heading[1] if heading else spec.strip().partition("\n")[0]).strip()[:80]
    slug = re.search(r"^[-* ]*slug[* ]*:[*` ]*([\w-]+)", spec, re.MULTILINE | re.IGNORECASE)
    return Source(name, _slug(slug[1] if slug else name), spec=spec)


def from_preset(name: str) -> Source:
    bundled = tuple(os.listdir(pipeline.PRESETS))
    folder = os.path.join(pipeline.PRESETS, name) if name in bundled else name
    if not os.path.isdir(folder):
        raise invalid(
            f"--preset: {name!r} is no folder, and not one of: {', '.join(bundled)}.{did_you_mean(name, bundled)}"
        )
    by_name = {entry.lower(): entry for entry in os.listdir(folder)}
    spec, replay = (os.path.join(folder, by_name.get(file, file)) for file in ("spec.md", "replay.json"))
    return from_spec(spec)._replace(turns=_turns(files.parse(files.read(replay), replay), replay))


def _turns(replay: Any, path: str) -> tuple[Turn, ...]:
    turns = replay.get("turns") if isinstance(replay, dict) else None
    if not isinstance(turns, list):
        raise invalid(f"{path} must hold a list of `turns`")
    for number, turn in enumerate(turns, 1):
        if not (
            isinstance(turn, dict) and turn.get("role") in ("interviewer", "user") and isinstance(turn.get("text"), str)
        ):
            raise invalid(f"{path}: turn {number} needs a `role` (interviewer or user) and a `text`")
        turn.setdefault("label", turn["role"])
        if not isinstance(pause := turn.setdefault("pause_before_ms", 0), int | float) or not 0 <= pause <= _MAX_PAUSE:
            raise invalid(f"{path}: the `pause_before_ms` of turn {number} must be a number from 0 to {_MAX_PAUSE}")
    answers = [turn["text"] for turn in turns if turn["role"] == "user"]
    if not answers or not forms.says(answers[-1], pipeline.CONFIRMED):
        raise invalid(f"{path}: the user's last turn must be `{pipeline.CONFIRMED}`")
    return tuple(
        Turn(str(t["label"]), str(t.get("heading") or ""), t["text"], t["role"] == "user", t["pause_before_ms"] / 1000)
        for t in turns
    )


def _slug(name: str) -> str:
    ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", ascii_name))[:40].strip("-") or "project"
