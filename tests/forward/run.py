"""Plays the forward cases of one skill against the assets. docs/tests/README.md describes it."""

import argparse
import os
import signal
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from page import SKILLS
from play import RUNNER, Result, Settings, play
from processes import interrupted

ROOT = RUNNER.parents[1]
REPLAY, AGENTS = "direct_cli_replay", "real_subagent_forward_test"
AT_ONCE = 2


def main(skill: str, arguments: list[str]) -> int:
    pages = {path.stem: path for path in sorted((ROOT / "docs" / "tests" / f"{skill}-skill").glob("*.md"))}
    parser = argparse.ArgumentParser(f"scripts/run_{skill}_skill_forward_tests.sh", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="a page's name; default: all")
    parser.add_argument("--mode", choices=(REPLAY, AGENTS), help=f"default: {REPLAY}, unless --agent-command is given")
    parser.add_argument("--agent-command", metavar="CMD", help="a shell command that is one agent, its prompt on stdin")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for each case; default: 120, with agents 900")
    parser.add_argument("--postgres", action="store_true", help="play on a PostgreSQL server started for this run")
    parser.add_argument("--keep", action="store_true", help="keep the folders of passed cases too")
    options = parser.parse_intermixed_args(arguments)
    mode = AGENTS if options.agent_command else REPLAY
    if options.mode not in (None, mode):
        parser.error(f"--agent-command is needed for {AGENTS}, and only for it")
    names = [Path(name).stem for name in options.cases] or list(pages)
    if unknown := [name for name in names if name not in pages]:
        parser.error("\n  ".join([f"there is no case {unknown[0]}; there are:", *pages]))
    timeout = options.timeout or (900 if mode == AGENTS else 120)
    skills = {name: _skill_folder(name) for name in SKILLS}

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: interrupted.set())
    print(f"Forward tests of the {skill} skill, {mode}{', on PostgreSQL' if options.postgres else ''}", flush=True)
    passed = failed = 0
    with _server(options.postgres) as new_database, ThreadPoolExecutor(AT_ONCE) as pool:
        settings = Settings(skills, options.agent_command, timeout, options.keep, new_database)
        for result in pool.map(lambda name: None if interrupted.is_set() else play(pages[name], settings), names):
            if result:
                print(_report(result), flush=True)
                passed, failed = passed + (not result.problems), failed + bool(result.problems)
    print(f"{passed} passed, {failed} failed")
    return 0 if names and passed == len(names) else 1


@contextmanager
def _server(wanted: bool) -> Iterator[Callable[[], str] | None]:
    if not wanted:
        yield None
        return
    if not find_spec("psycopg"):
        sys.exit("--postgres needs the project's .venv. Run scripts/build first.")
    sys.path.append(str(RUNNER.parent))
    from support.postgres import Postgres

    with Postgres("-c fsync=off") as server:
        yield server.new_database


def _skill_folder(skill: str) -> Path:
    variable, ours = f"{skill.upper()}_SKILL_PATH", ROOT / "skills" / skill
    folder = Path(os.environ.get(variable) or ours).resolve()
    asset = folder / "assets" / skill
    if not asset.exists() and folder == ours.resolve():
        subprocess.run([ROOT / "scripts" / "build"], check=False)
    if not os.access(asset, os.X_OK):
        sys.exit(f"There is no program {asset}. Run scripts/build, or set {variable} to an installed skill's folder.")
    return folder


def _report(result: Result) -> str:
    details = [f"{kind}: {' '.join(ids)}" for kind, ids in result.ids.items() if ids] + result.problems
    if result.kept:
        details.append(f"kept: {result.kept}")
    heading = f"{'FAIL' if result.problems else 'PASS'} {result.name} ({result.seconds:.1f} s)"
    return "\n".join([heading, *(textwrap.indent(detail.rstrip(), "     ") for detail in details)])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
