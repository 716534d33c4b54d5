"""Plays one case in a folder of its own: preconditions, all roles at once, validation, assertions."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import page
import replies
from processes import Processes

RUNNER = Path(__file__).resolve().parent
_ID = re.compile(r'"(run|thread|question)_id":\s*"([^"]+)"')
_OPENING = """\
You are {name}. Your skill is the folder {skill}: read its SKILL.md first, and follow it.
Your database is {database}

"""


@dataclass(frozen=True)
class Settings:
    skills: Mapping[str, Path]
    agent_command: str | None
    timeout: float
    keep: bool
    new_database: Callable[[], str] | None  # on a server; without one, a case has a SQLite file


@dataclass(frozen=True)
class Result:
    name: str
    seconds: float
    problems: list[str]
    ids: dict[str, list[str]]
    kept: Path | None


def play(path: Path, settings: Settings) -> Result:
    started = time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix=f"{path.stem}.")).resolve()
    stage = Stage(folder, settings)
    try:
        problems = stage.play(page.read(path))
    except page.CaseFailed as failure:
        problems = [str(failure)]
    ids = _observed_ids(folder)
    kept = folder if problems or settings.keep else None
    if kept:
        stage.keep_database()
    else:
        shutil.rmtree(folder)
    return Result(path.stem, time.monotonic() - started, problems, ids, kept)


class Stage:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder = folder
        self._settings = settings
        self._file = folder / "coord.db"
        self._database = settings.new_database() if settings.new_database else str(self._file)
        self._shared_replies = folder / "replies"
        for part in ("project", "logs", "scripts", "replies"):
            (folder / part).mkdir()
        # A run from inside a git hook or a worker loop must not reach that repository or database.
        self._plain_env = {
            name: value
            for name, value in os.environ.items()
            if name == "ORCH_CACHE" or not name.startswith(("ORCH_", "GIT_"))
        } | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CEILING_DIRECTORIES": str(folder)}

    def play(self, case: page.Case) -> list[str]:
        with Processes(self._folder, self._settings.timeout) as processes:
            self._start_shell(processes, "preconditions", case.preconditions, self._shared_replies)
            processes.wait()
            for role in case.roles:
                self._start_role(processes, role)
            processes.wait()
            self._start_shell(processes, "validation", case.validation, self._shared_replies)
            processes.wait()
        try:
            return list(replies.failures(case.assertions, self._shared_replies))
        except SyntaxError as error:
            return [f"the assertions do not parse: {error}"]

    def keep_database(self) -> None:
        """The server ends with the run, so what it holds is copied to where a SQLite case has it."""
        if self._settings.new_database:
            command = [self._settings.skills["orch"] / "assets" / "orch", "backup", self._file, "--db", self._database]
            with (self._folder / "logs" / "backup.log").open("wb") as log:
                subprocess.run(command, cwd=self._folder, env=self._plain_env, stdout=log, stderr=log, check=False)

    def _start_role(self, processes: Processes, role: page.Role) -> None:
        if not role.skill:
            self._start_shell(processes, role.name, role.steps, self._shared_replies)
        elif self._settings.agent_command:
            skill = shutil.copytree(self._settings.skills[role.skill], self._folder / "skills" / role.name / role.skill)
            prompt = self._folder / "scripts" / f"{role.name}.txt"
            opening = _OPENING.format(name=role.name, skill=skill, database=self._database)
            prompt.write_text(opening + role.prompt, encoding="utf-8")
            processes.start(role.name, ["sh", "-c", self._settings.agent_command], self._plain_env, prompt)
        else:  # an agent would keep no replies, so the validation must not see these
            self._start_shell(processes, role.name, role.steps, self._shared_replies / role.name)

    def _start_shell(self, processes: Processes, name: str, code: str, kept_in: Path) -> None:
        kept_in.mkdir(exist_ok=True)
        assets = [str(skill / "assets") for skill in self._settings.skills.values()]
        variables = {
            "ORCH_DB": self._database,
            "CASE": str(self._folder),
            "ROLE": name,
            "REPLIES": str(kept_in),
            "FORWARD_PYTHON": sys.executable,
            "FORWARD_RUNNER": str(RUNNER),
        }
        lines = [f"export {variable}={shlex.quote(value)}" for variable, value in variables.items()]
        lines += [f"PATH={shlex.quote(os.pathsep.join(assets))}:$PATH", '. "$FORWARD_RUNNER/helpers.sh"']
        script = self._folder / "scripts" / f"{name}.sh"
        script.write_text("\n".join([*lines, 'cd "$CASE/project"', "", code]), encoding="utf-8")
        processes.start(name, ["sh", str(script)], self._plain_env)


def _observed_ids(folder: Path) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {"run": [], "thread": [], "question": []}
    for reply in sorted(folder.glob("replies/**/*.out"), key=lambda path: path.stat().st_mtime_ns):
        for kind, found in _ID.findall(reply.read_text(encoding="utf-8", errors="replace")):
            if found not in ids[kind]:
                ids[kind].append(found)
    return ids
