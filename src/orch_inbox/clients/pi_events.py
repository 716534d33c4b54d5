"""The events of `pi --mode json`."""

from orch_inbox.clients import trouble
from orch_inbox.clients.reading import EventReader, describe_call, text_of
from orch_inbox.clients.trouble import Trouble
from orch_inbox.core.usage import Usage, from_dollars
from orch_inbox.typing_lite import Data

_SAY_NOTHING_NEW = ("agent_start", "agent_end", "turn_start", "turn_end", "message_start", "auto_retry_end")


class PiReader(EventReader):
    def on_event(self, event: Data) -> bool:
        match event["type"]:
            case "session":
                self.began(event["id"])
                self.usage = Usage(0, 0)
            case "message_update" | "tool_execution_update":
                self.is_thinking()
            case "message_end":
                if event["message"]["role"] == "assistant":
                    self._on_answer(event["message"])
            case "tool_execution_start":
                self.runs(event["toolCallId"], describe_call(event["toolName"], event["args"]))
            case "tool_execution_end":
                self.got(event["toolCallId"], text_of(event["result"].get("content")))
            case "auto_retry_start":  # each loop's Pi would try for itself
                self.must_stop = bool(self.trouble and self.trouble.kind == "outage")
                self._wake()
            case "agent_settled":
                self.ends()
            case kind:
                return kind in _SAY_NOTHING_NEW
        return True

    def on_complaint(self, line: str) -> None:
        if line.startswith("Warning: No project session found"):  # it would go on, with the news and no task
            self.meets(Trouble("no_session", line), must_stop=True)

    def _on_answer(self, message: Data) -> None:
        used = message["usage"]
        cost = from_dollars(used["cost"]["total"]) or None  # it is 0 for a model whose price it does not know
        self.usage += Usage(int(used["input"] + used["cacheRead"] + used["cacheWrite"]), int(used["output"]), cost)
        if self.must_stop:
            return
        if message["stopReason"] == "error":
            self.meets(trouble.of(message["errorMessage"]))
        else:
            self.says(text_of(message["content"]))
            self._wake()
