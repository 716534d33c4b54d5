"""The events of `claude -p --output-format stream-json`, and the transcripts in which it records its tokens."""

import glob
import json
import os
from collections.abc import Mapping

from orch_inbox.clients import trouble
from orch_inbox.clients.reading import EventReader, describe_call, text_of
from orch_inbox.clients.trouble import Trouble
from orch_inbox.core.usage import Usage, from_dollars
from orch_inbox.typing_lite import Data

_ERRORS: dict[str, trouble.Kind] = {
    **dict.fromkeys(("rate_limit", "server_error", "overloaded"), "outage"),
    **dict.fromkeys(("authentication_failed", "billing_error", "model_not_found"), "hopeless"),
}
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ClaudeReader(EventReader):
    _resets_at: int | None = None

    def on_event(self, event: Data) -> bool:
        match event["type"], event.get("subtype"):
            case "system", "init":
                self.began(event["session_id"])
                self.usage = self.usage + Usage(0, 0)
            case "stream_event", _:
                self._count(event["event"])
            case "assistant", _ if error := event.get("error"):
                message = text_of(event["message"]["content"])
                self.meets(Trouble(_ERRORS.get(error, "error"), message, self._resets_at))
            case "assistant", _:
                for block in event["message"]["content"]:
                    if block["type"] == "text":
                        self.says(block["text"])
                    elif block["type"] == "tool_use":
                        self.runs(block["id"], describe_call(block["name"], block["input"]))
            case "user", _:
                for block in event["message"]["content"]:
                    if block["type"] == "tool_result":
                        self.got(block["tool_use_id"], text_of(block.get("content")))
            case "rate_limit_event", _:
                limit = event["rate_limit_info"]
                self._resets_at = (limit["status"] == "rejected" and int(limit.get("resetsAt", 0)) * 1000) or None
            case "result", _:
                self._conclude(event)
            case ("tool_progress", _) | ("system", "status"):
                pass  # a timer sends these, so they are no sign of life
            case "system", "task_started" | "task_notification":
                pass  # the call and its result say as much
            case _:
                return False
        return True

    def _count(self, event: Data) -> None:
        self.is_thinking()
        if event["type"] == "message_start":
            self.usage += Usage(_usage_of(event["message"]).input)
        elif event["type"] == "message_delta":
            self.usage += Usage(None, event["usage"]["output_tokens"])
            self._wake()

    def _conclude(self, result: Data) -> None:
        if (cost := result.get("total_cost_usd")) is not None:
            self.session_usage = Usage(cost=from_dollars(cost))
        for denial in result.get("permission_denials", ()):
            self.was_denied(describe_call(denial["tool_name"], denial["tool_input"]))
        if not result.get("is_error"):
            self.final_words = result.get("result") or self.final_words
        elif not self.trouble:
            errors = [error for error in result.get("errors", ()) if not error.startswith("[ede_diagnostic]")]
            message = result.get("result") or " ".join(errors) or "The turn was cut short."
            self.meets(Trouble("no_session" if message.startswith("No conversation found") else "error", message))
        self.ends()


def recorded(session: str, env: Mapping[str, str]) -> Usage:
    """Unlike its own totals, these outlive SIGKILL. They have no cost."""
    home = env.get("CLAUDE_CONFIG_DIR") or os.path.join(env.get("HOME", ""), ".claude")
    start, messages = f"{glob.escape(home)}/projects/*/{glob.escape(session)}", {}
    for path in (*glob.glob(f"{start}.jsonl"), *glob.glob(f"{start}/subagents/*.jsonl")):
        with open(path, "rb") as transcript:
            for line in (line for line in transcript if b'"usage"' in line and line.endswith(b"\n")):
                if (entry := json.loads(line)).get("type") == "assistant":  # one for each block of a message
                    messages[entry["message"]["id"]] = _usage_of(entry["message"])
    return sum(messages.values(), Usage())


def _usage_of(message: Data) -> Usage:
    usage = message["usage"]
    return Usage(sum(usage.get(key) or 0 for key in _INPUT), usage["output_tokens"])
