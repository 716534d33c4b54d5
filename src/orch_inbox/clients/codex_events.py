"""The events of `codex exec --json`, and the files in which it records its tokens."""

import glob
import json
import os
import re
from collections.abc import Mapping
from datetime import datetime

from orch_inbox.clients import trouble
from orch_inbox.clients.reading import EventReader
from orch_inbox.clients.trouble import Trouble
from orch_inbox.core.usage import Usage
from orch_inbox.typing_lite import Data

_RESET = re.compile(r"try again at (?:(\w{3}) (\d+)\w*, (\d{4}) )?(\d+):(\d+) ([AP]M)", re.I)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LAST_BYTES = 4 << 20


class CodexReader(EventReader):
    def on_event(self, event: Data) -> bool:
        match event["type"]:
            case "thread.started":
                self.began(event["thread_id"])
                self.usage = Usage(0, 0)
            case "item.started" | "item.completed":
                return self._on_item(event["item"], is_over=event["type"] == "item.completed")
            case "turn.completed":
                self.session_usage, self.trouble = _usage_of(event["usage"]), None
                self.ends()
            case "turn.failed":
                self.meets(_trouble_of(event["error"]["message"]))
                self.ends()
            case "error":  # with no network, it would go on for ever
                self.meets(_trouble_of(event["message"]), must_stop="waiting for network" in event["message"])
            case kind:
                return bool(kind == "turn.started")
        return True

    def on_complaint(self, line: str) -> None:
        if "no rollout found for thread" in line:
            self.trouble = Trouble("no_session", line)

    def _on_item(self, item: Data, *, is_over: bool) -> bool:
        match item["type"]:
            case "agent_message":
                self.says(item["text"] * is_over)
            case "reasoning":
                self.is_thinking()
            case "command_execution" | "file_change" | "mcp_tool_call" | "web_search":
                if item["id"] not in self.tools:
                    paths = " ".join(change["path"] for change in item.get("changes", ()))
                    self.runs(
                        item["id"], item.get("command") or item.get("tool") or item.get("query") or f"edit {paths}"
                    )
                if is_over:
                    self.got(item["id"], item.get("aggregated_output", ""))
            case _:
                return False
        return True


def _trouble_of(message: str) -> Trouble:
    """Its reset is only in words, by this machine's clock, and with no date if that is today."""
    found = trouble.of(message)
    if not (reset := _RESET.search(message)):
        return found
    month, day, year, hour, minute, half = reset.groups()
    date = datetime(int(year), _MONTHS.index(month.lower()) + 1, int(day)) if month else datetime.now()
    at = datetime(date.year, date.month, date.day, int(hour) % 12 + 12 * (half.upper() == "PM"), int(minute))
    return found._replace(until=int(at.timestamp()) * 1000)


def recorded(session: str, env: Mapping[str, str]) -> Usage:
    """Its events tell only of turns that were completed."""
    home = env.get("CODEX_HOME") or os.path.join(env.get("HOME", ""), ".codex")
    for path in glob.glob(f"{glob.escape(home)}/sessions/*/*/*/rollout-*-{glob.escape(session)}.jsonl"):
        with open(path, "rb") as rollout:
            rollout.seek(max(0, os.fstat(rollout.fileno()).st_size - _LAST_BYTES))
            for line in reversed(rollout.readlines()[1:]):
                if b'"type":"token_usage_record"' in line[:200] and line.endswith(b"\n"):
                    return _usage_of(json.loads(line)["payload"]["thread_token_usage"])
    return Usage()


def _usage_of(usage: Data) -> Usage:
    return Usage(int(usage["input_tokens"]), int(usage["output_tokens"]))
