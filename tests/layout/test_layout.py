"""What the architecture promises of the source, beyond what import-linter can say."""

import ast
import re
import subprocess
import sys
from pathlib import Path

from support.shell import ROOT

from orch_inbox.cli import catalog
from orch_inbox.core import kinds, states

SOURCE = ROOT / "src/orch_inbox"
QUERIES = {"rows", "rows_for", "value", "select", "all", "first", "execute", "query", "change"}
SQL = re.compile(r"\b(SELECT|INSERT INTO|UPDATE \w+ SET|DELETE FROM|ORDER BY)\b|[=<>] \?")

MISSPELT = {
    "a status": 'print(task.status == "skiped")',
    "a status among several": 'task.has_status("done", "skiped")',
    "a status to move to": 'tasks.move(tx, task, "skiped", None)',
    "an event": 'tasks.move(tx, task, "skipped", "task_skiped")',
    "an error code": 'OrchError("nowork", "there is none")',
    "an error code to test for": 'print(OrchError("no_work", "").code == "nowork")',
    "a field to change": "task.recovery_lfet = 0",
    "a field to read": "print(task.recovery_lfet)",
    "a field of a new row": "Mail(task=1, thread_id=None, mesage_id=1)",
    "a reply key to read": 'print(reply["bakup"])',
    "a reply key to write": 'reply = {"db": "", "bakup": "", "bytes": 0}',
}
PREAMBLE = """
from orch_inbox.commands.orch.backup import Backup
from orch_inbox.core.records import Mail, Task
from orch_inbox.core.tables import tasks
from orch_inbox.core.transaction import Transaction
from orch_inbox.errors import OrchError
def use(tx: Transaction, task: Task, reply: Backup) -> None:
    tasks.move(tx, task, "skipped", "task_skipped")
"""


def nodes(folder):
    for path in (SOURCE / folder).rglob("*.py"):
        yield from ((path, node) for node in ast.walk(ast.parse(path.read_text())))


def test_each_module_under_commands_defines_a_command_and_is_named_for_it():
    modules = {path for path in (SOURCE / "commands").rglob("*.py") if path.name != "__init__.py"}
    found = {
        Path(catalog.find(program, name).function.__code__.co_filename).resolve()
        for program, names in catalog.COMMANDS.items()
        for name in names
        if name not in ("serve", "mcp")
    }
    assert found == {path.resolve() for path in modules}


def test_sql_stays_in_the_core():
    for folder in ("commands", "attempts", "landing", "loop", "pipeline", "runtime", "cli", "web", "mcp"):
        for path, node in nodes(folder):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("tx", "store", "tx.store"):
                assert node.attr not in QUERIES, (path, node.lineno)
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                assert not SQL.search(node.value), (path, node.lineno)


def test_each_word_that_sql_compares_with_is_one_of_the_domain():
    """mypy cannot see inside a query."""
    words = {
        word for module in (states, kinds) for each in vars(module).values() if isinstance(each, tuple) for word in each
    }
    compared = {
        word
        for _, node in nodes("core")
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for word in re.findall(r"(?:=|<>) '(\w+)'", node.value)
    }
    assert "pending" in compared
    assert compared - words == set()


def test_mypy_rejects_each_misspelling(folder):
    (folder / "use.py").write_text(PREAMBLE + "".join(f"    {line}\n" for line in MISSPELT.values()))
    command = [sys.executable, "-m", "mypy", "--strict", folder / "use.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    lines = {int(number) - PREAMBLE.count("\n") - 1 for number in re.findall(r"use\.py:(\d+): error", printed)}
    assert [list(MISSPELT)[line] for line in sorted(lines)] == list(MISSPELT), printed
