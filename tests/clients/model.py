"""A model on loopback that follows a script: chat completions for Pi, responses for Codex."""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Shell:
    """A call of the client's own shell tool."""

    command: str


@dataclass(frozen=True)
class Call:
    """A call of any tool, by the name that the client gives it."""

    tool: str
    arguments: Json


@dataclass(frozen=True)
class Say:
    """The final message of a turn."""

    text: str


@dataclass(frozen=True)
class Refuse:
    """An HTTP error in place of an answer, however often the client tries again."""

    status: int
    message: str


@dataclass(frozen=True)
class Request:
    body: Json

    @property
    def items(self) -> list[Json]:
        return self.body.get("messages") or self.body["input"]

    @property
    def prompt(self) -> str:
        return "\n".join(_text(item["content"]) for item in self.items if item.get("role") == "user")

    @property
    def tool_results(self) -> list[str]:
        return [
            _text(item.get("output") or item.get("content") or "")
            for item in self.items
            if item.get("role") == "tool" or item.get("type") == "function_call_output"
        ]

    @property
    def steps_taken(self) -> int:
        return sum(item.get("role") == "assistant" or item.get("type") == "function_call" for item in self.items)


Step = Shell | Call | Say | Refuse


class ScriptedModel(ThreadingHTTPServer):
    """Each conversation starts at the script's first step. A step may be a function of the request."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[Step | Callable[[Request], Step]] = []
        self.requests: list[Request] = []
        self.strays: list[str] = []
        """What it was asked for besides a step. It is the clients' proxy too, so this includes any other host."""

    def __enter__(self) -> "ScriptedModel":
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def tool_results(self) -> list[str]:
        """Of the latest conversation, as the client showed them to the model."""
        return self.requests[-1].tool_results

    def step_for(self, request: Request) -> Step:
        self.requests.append(request)
        if request.steps_taken >= len(self.script):
            return Refuse(400, "The script has no more steps.")
        step = self.script[request.steps_taken]
        return step(request) if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not (stream := {"/v1/chat/completions": _chat_completion, "/v1/responses": _response}.get(self.path)):
            self.do_GET()
            return
        request = Request(json.loads(body))
        step = self.server.step_for(request)
        if isinstance(step, Refuse):
            self._send(step.status, "application/json", json.dumps({"error": {"message": step.message}}))
        else:
            self._send(200, "text/event-stream", "".join(stream(step, f"step_{request.steps_taken}")))

    def do_GET(self) -> None:
        self.server.strays.append(f"{self.command} {self.path}")
        self._send(404, "text/plain", "")

    do_CONNECT = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send(self, status: int, content_type: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body := text.encode())))
        self.end_headers()
        self.wfile.write(body)


def _chat_completion(step: Shell | Call | Say, step_id: str) -> Iterator[str]:
    if isinstance(step, Shell):
        step = Call("bash", {"command": step.command})
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": step_id, "type": "function", "function": function}]}
    else:
        delta = {"content": step.text}
    reason = "tool_calls" if isinstance(step, Call) else "stop"
    for choice in ({"delta": {"role": "assistant", **delta}}, {"delta": {}, "finish_reason": reason}):
        yield f"data: {json.dumps({'id': step_id, 'choices': [{'index': 0, **choice}]})}\n\n"
    yield "data: [DONE]\n\n"


def _response(step: Shell | Call | Say, step_id: str) -> Iterator[str]:
    if isinstance(step, Shell):
        step = Call("exec_command", {"cmd": step.command, "yield_time_ms": 30_000})
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": step_id, "name": step.tool, "arguments": json.dumps(step.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
    for event in (
        {"type": "response.created", "response": {"id": step_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": step_id}},
    ):
        yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
