"""The database, the skills, and the end of a run's git work."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from orch_inbox.cli.views.style import command, plain, state

if TYPE_CHECKING:
    from orch_inbox.commands.orch.backup import Backup
    from orch_inbox.commands.orch.cleanup import Cleaned
    from orch_inbox.commands.orch.db import Copied
    from orch_inbox.commands.orch.diff import Diff
    from orch_inbox.commands.orch.doctor import Health
    from orch_inbox.commands.orch.init import Ready
    from orch_inbox.commands.orch.skill import Skills
    from orch_inbox.landing.merge import Merged


def init(data: Ready) -> Iterable[RenderableType]:
    yield plain(f"The database is ready: {data['db']}")


def doctor(data: Health) -> Iterable[RenderableType]:
    yield Text.assemble(state("done", "healthy"), "  ", plain(data["db"]))
    yield Text(f"orch {data['version']}, format {data['format']}, {data['engine']}", "dim")
    yield from (plain(f"! {warning}", "yellow") for warning in data["warnings"])


def backup(data: Backup) -> Iterable[RenderableType]:
    yield plain(f"Wrote {data['backup']} ({data['bytes']:,} bytes).")


def copied(data: Copied) -> Iterable[RenderableType]:
    yield plain(f"Copied and verified {sum(data['rows'].values()):,} rows in {data['to']}")


def skills(data: Skills) -> Iterable[RenderableType]:
    yield from (plain(f"Installed {skill['name']} in {skill['path']}") for skill in data["skills"])


def diff(data: Diff) -> Iterable[RenderableType]:
    for file in data["files"]:
        lines = "binary" if file["added"] is None else f"+{file['added']} -{file['removed']}"
        yield Text.assemble((f"{lines:>12}  ", "dim"), plain(file["path"]))
    yield Text(f"Files changed: {data['count']}.")
    if patch := data["patch"]:
        styles = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}
        yield Text("\n").join(plain(line, styles.get(line[:1], "")) for line in patch.split("\n"))
    if data["more"]:
        yield Text("There is more, which --whole shows.", "yellow")


def merge(data: Merged) -> Iterable[RenderableType]:
    results = f" {data['count']} result{'s' * (data['count'] != 1)} into "
    if data["is_in_the_base"]:
        yield Text.assemble(
            state("done", "up to date"), ": the base branch has all of ", plain(data["branch"], "bold"), "."
        )
    else:
        yield Text.assemble(state("done", "merged"), results, plain(data["branch"], "bold"), ". To take that branch:")
        yield command(f"git merge {data['branch']}")
    yield Text("It has passed its checks.", "dim") if data["checked"] else Text("No check was run on it.", "yellow")
    if data["unfollowed"]:
        yield plain(data["unfollowed"], "yellow")
    for file in data["left_out"]:
        yield plain(f"Not in it: {file['path']} of {file['task_id']}, which is in {file['folder']}", "yellow")
    if data["unfinished"]:
        yield Text(f"Tasks of the run that are not finished, and so not in it: {data['unfinished']}.", "yellow")


def cleanup(data: Cleaned) -> Iterable[RenderableType]:
    verb = "to remove" if data["dry_run"] else "removed"
    yield Text(f"Worktrees {verb}: {data['page']['total']}." + " Their branches stay." * (not data["branches"]))
    if data["logs"]:
        yield Text(f"Logs {verb}: {data['logs']}.")
    if data["branches"]:
        yield Text(f"Branches {verb}, since their work is in the base branch: {data['branch_count']}.")
    for name in (*(place["path"] for place in data["removed"]), *data["branches"]) if data["dry_run"] else ():
        yield plain(f"  {name}", "dim")
    for removed in data["removed"]:
        if rescued := removed.get("rescued"):
            yield plain(f"Files of {removed['task_id']} that were in no commit are now in {rescued}", "dim")
        if dropped := removed["dropped"]:
            yield plain(f"Ignored files of {removed['task_id']} were too large to keep: {' '.join(dropped)}", "dim")
        for place in removed["set_aside"]:
            yield plain(f"{removed['task_id']} left more work in {place}.", "yellow")
    yield from (
        plain(f"Kept {place['path']}: {place['reason']}. {' '.join(place['files'])}", "yellow")
        for place in data["kept"]
    )
