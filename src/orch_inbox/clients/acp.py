"""Any agent that speaks the Agent Client Protocol. A process of ours talks to it, and writes events for it."""

import json
import os
import re
from collections.abc import Mapping, Sequence

import apsw

from orch_inbox import installation
from orch_inbox.clients import trouble
from orch_inbox.clients.adapter import Driver, Given, Needs
from orch_inbox.clients.reading import EventReader
from orch_inbox.clients.trouble import Trouble
from orch_inbox.core.usage import Usage, from_dollars
from orch_inbox.typing_lite import Data

BRIDGE = "--acp-bridge"


class AcpReader(EventReader):
    def on_event(self, event: Data) -> bool:
        match event["type"]:
            case "session":
                self.began(event["id"])
            case "thinking":
                self.is_thinking()
            case "text":
                self.says(event["text"])
            case "call":
                self.runs(event["id"], event["what"])
            case "output":
                self.got(event["id"], event["text"])
            case "denied":
                self.was_denied(event["what"])
            case "cost":
                self.session_usage = self.session_usage.at_least(Usage(cost=from_dollars(event["dollars"]) or None))
            case "tokens":
                self.session_usage = self.session_usage.at_least(Usage(event["input"], event["output"]))
            case "error":
                self.meets(Trouble(event["kind"], event["message"]) if event["kind"] else trouble.of(event["message"]))
            case "end":
                self.ends()
            case _:
                return False
        return True


class OpenCodeReader(AcpReader):
    def on_event(self, event: Data) -> bool:
        if event["type"] == "session":
            self.usage = Usage(0, 0)
        return super().on_event(event)

    def on_complaint(self, line: str) -> None:
        """It waits out a limit in silence, and only its log tells."""
        error = re.search(r'message="stream error" .* small=false .* error\.error="(?:AI_\w+: )?(.*)"', line)
        if error and (found := trouble.of(error[1])).kind != "error":
            self.meets(found, must_stop=True)


class Acp(Driver):
    reader = AcpReader
    speaks_acp = True
    own_arguments: Sequence[str] = ()

    def command(self, executable: str, needs: Needs, given: Given) -> list[str]:
        commands = ["inbox *", f"{needs.inbox} *", *needs.allowed]
        granted = {"folder": needs.folder, "patterns": commands, "lines": needs.checks}
        settings = json.dumps({"session": needs.session, "model": needs.model, "granted": granted})
        return [*installation.command("inbox"), BRIDGE, settings, executable, *self.own_arguments, *given]


class Gemini(Acp):
    own_arguments = ("--acp",)
    reports_cost = False


class OpenCode(Acp):
    reader = OpenCodeReader
    own_arguments = ("acp", "--print-logs", "--log-level", "ERROR")
    records_are_cheap = True

    def environment(self, needs: Needs) -> dict[str, str]:
        # It asks only when it is told to. A subagent's request never reaches us, and would hang the turn.
        asks = dict.fromkeys(("bash", "edit", "external_directory", "webfetch"), "ask") | {"task": "deny"}
        config = {"experimental": {"continue_loop_on_deny": True}}
        return {"OPENCODE_PERMISSION": json.dumps(asks), "OPENCODE_CONFIG_CONTENT": json.dumps(config)}

    def recorded(self, session: str, env: Mapping[str, str]) -> Usage:
        home = env.get("XDG_DATA_HOME") or os.path.join(env.get("HOME", ""), ".local/share")
        sql = """
            SELECT SUM(tokens_input + tokens_cache_read + tokens_cache_write), SUM(tokens_output + tokens_reasoning),
                TOTAL(cost) FROM session WHERE id = ? OR parent_id = ?"""
        try:
            database = apsw.Connection(f"{home}/opencode/opencode.db", flags=apsw.SQLITE_OPEN_READONLY)
            [(input, output, cost)] = database.execute(sql, (session, session))
        except apsw.Error:
            return Usage()
        return Usage(input, output, from_dollars(cost) or None)
