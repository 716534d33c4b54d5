"""A client that speaks JSON lines: Pi's `--mode rpc`, and Codex's `app-server`."""

import json
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from clients.model import Json
from clients.project import TIMEOUT, Project


class Session:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def send(self, **message: object) -> None:
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def until(self, **fields: object) -> Json:
        for line in self.process.stdout or ():
            if fields.items() <= (message := json.loads(line)).items():
                return message
        raise AssertionError(f"It ended before {fields}")


@contextmanager
def session(project: Project, *arguments: str) -> Iterator[Session]:
    argv, pipe = [project.client.name, *arguments], subprocess.PIPE
    with subprocess.Popen(argv, cwd=project.folder, env=project.env, stdin=pipe, stdout=pipe, text=True) as process:
        (watchdog := threading.Timer(TIMEOUT, process.kill)).start()
        try:
            yield Session(process)
            process.communicate()
        finally:
            watchdog.cancel()
            process.kill()


def trust_in_codex(project: Project, *, hook: bool = True, **state: object) -> None:
    """What a person's yes to the project, and then in /hooks, does: Codex itself names the hook and records it."""
    with session(project, "app-server") as codex:

        def call(method: str, **params: object) -> Json:
            codex.send(id=method, method=method, params=params)
            return codex.until(id=method)["result"]

        def record(key: str, value: Json) -> None:
            call("config/batchWrite", edits=[{"keyPath": key, "value": value, "mergeStrategy": "upsert"}])

        call("initialize", clientInfo={"name": "test", "version": "0"})
        record("projects", {str(project.folder): {"trust_level": "trusted"}})
        for found in call("hooks/list", cwds=[str(project.folder)])["data"][0]["hooks"] if hook else ():
            record("hooks.state", {found["key"]: {"trusted_hash": found["currentHash"], **state}})
