"""A scripted model on loopback: chat completions for Pi and OpenCode, responses for Codex, messages for Claude Code."""

import json
import select
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from uuid import uuid4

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
    code: str | None = None
    """The API's own name for the error, such as `insufficient_quota`."""


@dataclass(frozen=True)
class Limit:
    """A subscription's usage limit."""

    seconds_until_reset: int


@dataclass(frozen=True)
class Overloaded:
    """The provider has no capacity."""


@dataclass(frozen=True)
class Hang:
    """No answer, until the client goes or the model closes."""


Answer = Shell | Call | Say
Failure = Refuse | Limit | Overloaded
Step = Answer | Failure | Hang


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    """With the cached ones."""
    output: int = 0
    cached: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(self.input + other.input, self.output + other.output, self.cached + other.cached)


@dataclass(frozen=True)
class Request:
    body: Json
    at: float = field(default_factory=time.time)

    @property
    def items(self) -> list[Json]:
        return self.body.get("messages") or self.body["input"]

    @property
    def user_messages(self) -> list[str]:
        """With what the client adds in the user's name. A turn that holds only tool results is none."""
        return [text for item in self.items if item.get("role") == "user" and (text := _text(item["content"]))]

    @property
    def prompt(self) -> str:
        return "\n".join(self.user_messages)

    @property
    def tool_results(self) -> list[str]:
        return [
            _text(part.get("output") or part.get("content") or "")
            for item in self.items
            for part in (item, *_parts(item.get("content")))
            if part.get("role") == "tool" or part.get("type") in ("function_call_output", "tool_result")
        ]

    @property
    def steps_taken(self) -> int:
        return sum(
            (item.get("role") == "assistant" and _text(item.get("content")) != _CLAUDES_FILLER)
            or item.get("type") == "function_call"
            for item in self.items
        )

    @property
    def is_side_request(self) -> bool:
        """For a title, say. Only the conversation itself is offered a shell."""
        offered = {tool.get("function", tool).get("name") for tool in self.body.get("tools") or ()}
        return offered.isdisjoint({"bash", "Bash", "exec_command"})


_CLAUDES_FILLER = "No response requested."
"""What Claude Code puts in the model's mouth when it resumes a turn that was cut off."""


class ScriptedModel(ThreadingHTTPServer):
    """Each conversation starts at the script's first step. A step may be a function of the request."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[Step | Callable[[Request], Step]] = []
        self.before: Callable[[Request], Step | None] | None = None
        """May give a step in place of the script's. It does not see side requests."""
        self.requests: list[Request] = []
        self.side_requests: list[Request] = []
        self.sent = Tokens()
        """Over all its answers, but for those to side requests."""
        self.sent_aside = Tokens()
        self.strays: list[str] = []
        """What it was asked for besides a step. It is the clients' proxy too, so this includes any other host."""
        self.closed = False
        self._answers = 0
        self._counting = threading.Lock()

    def __enter__(self) -> "ScriptedModel":
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.closed = True
        self.shutdown()
        self.server_close()

    @property
    def tool_results(self) -> list[str]:
        """Of the latest conversation, as the client showed them to the model."""
        return self.requests[-1].tool_results

    def step_for(self, request: Request) -> Step:
        if request.is_side_request:
            self.side_requests.append(request)
            return Say("An aside")
        self.requests.append(request)
        if self.before and (instead := self.before(request)):
            return instead
        if request.steps_taken >= len(self.script):
            return Refuse(400, "The script has no more steps.")
        step = self.script[request.steps_taken]
        return step(request) if callable(step) else step

    def charge(self, request: Request) -> Tokens:
        """No two answers cost the same, so that one that is lost or counted twice shows in a total."""
        with self._counting:
            self._answers += 1
            tokens = Tokens(1000 + 100 * self._answers, 20 + self._answers, cached=300 + 10 * self._answers)
            if request.is_side_request:
                self.sent_aside += tokens
            else:
                self.sent += tokens
        return tokens


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not (api := _APIS.get(self.path.partition("?")[0])):
            self.do_GET()
            return
        stream, error = api
        request = Request(json.loads(body))
        step = self.server.step_for(request)
        if isinstance(step, Hang):
            while not self.server.closed and not select.select([self.connection], [], [], 0.05)[0]:
                pass
        elif isinstance(step, Failure):
            status, reply, headers = error(step)
            self._send(status, "application/json", json.dumps(reply), **headers)
        else:
            events = stream(step, uuid4().hex, request.body["model"], self.server.charge(request))
            self._send(200, "text/event-stream", "".join(events))

    def do_GET(self) -> None:
        self.server.strays.append(f"{self.command} {self.path}")
        self._send(404, "text/plain", "")

    do_CONNECT = do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send(self, status: int, content_type: str, text: str, **headers: object) -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def _chat_completion(step: Answer, step_id: str, model: str, tokens: Tokens) -> Iterator[str]:
    if isinstance(step, Shell):
        step = Call("bash", {"command": step.command})
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": step_id, "type": "function", "function": function}]}
    else:
        delta = {"content": step.text}
    usage = {
        "prompt_tokens": tokens.input,
        "prompt_tokens_details": {"cached_tokens": tokens.cached},
        "completion_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
    }
    for chunk in (
        {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if isinstance(step, Call) else "stop"}]},
        {"choices": [], "usage": usage},
    ):
        yield f"data: {json.dumps({'id': step_id, 'model': model, **chunk})}\n\n"
    yield "data: [DONE]\n\n"


def _response(step: Answer, step_id: str, model: str, tokens: Tokens) -> Iterator[str]:
    if isinstance(step, Shell):
        step = Call("exec_command", {"cmd": step.command, "yield_time_ms": 30_000})
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": step_id, "name": step.tool, "arguments": json.dumps(step.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
    usage = {
        "input_tokens": tokens.input,
        "input_tokens_details": {"cached_tokens": tokens.cached},
        "output_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
    }
    yield _event("response.created", response={"id": step_id, "model": model})
    yield _event("response.output_item.done", item=item)
    yield _event("response.completed", response={"id": step_id, "usage": usage})


def _message(step: Answer, step_id: str, model: str, tokens: Tokens) -> Iterator[str]:
    if isinstance(step, Shell):
        step = Call("Bash", {"command": step.command})
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{step_id}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    written = tokens.cached // 10
    usage = {
        "input_tokens": tokens.input - tokens.cached,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": tokens.cached - written,
        "output_tokens": 1,  # as with the real API, the true figure comes only at the end
    }
    message = {"id": f"msg_{step_id}", "type": "message", "role": "assistant", "model": model, "content": []}
    reason = "tool_use" if isinstance(step, Call) else "end_turn"
    yield _event("message_start", message=message | {"usage": usage})
    yield _event("content_block_start", index=0, content_block=block)
    yield _event("content_block_delta", index=0, delta=delta)
    yield _event("content_block_stop", index=0)
    yield _event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": tokens.output})
    yield _event("message_stop")


def _openai_error(step: Failure) -> tuple[int, Json, Json]:
    """Chat completions have no subscription of their own, so their limit is ChatGPT's too."""
    if isinstance(step, Limit):
        wait = step.seconds_until_reset
        error = {"type": "usage_limit_reached", "message": "The usage limit has been reached", "plan_type": "plus"}
        reset = {"resets_at": int(time.time()) + wait, "resets_in_seconds": wait}
        return 429, {"error": error | reset}, {"Retry-After": wait}
    if isinstance(step, Overloaded):
        step = Refuse(503, "Our servers are currently overloaded. Please try again later.", "server_is_overloaded")
    names = {"type": step.code, "code": step.code} if step.code else {}
    return step.status, {"error": {"message": step.message, **names}}, {}


def _anthropic_error(step: Failure) -> tuple[int, Json, Json]:
    headers = {}
    if isinstance(step, Limit):
        headers = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": int(time.time()) + step.seconds_until_reset,
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
        }
        step = Refuse(429, "This request would exceed your account's rate limit.", "rate_limit_error")
    elif isinstance(step, Overloaded):
        step = Refuse(529, "Overloaded", "overloaded_error")
    error = {"type": step.code or "invalid_request_error", "message": step.message}
    return step.status, {"type": "error", "error": error}, headers


_APIS = {
    "/v1/chat/completions": (_chat_completion, _openai_error),
    "/v1/responses": (_response, _openai_error),
    "/v1/messages": (_message, _anthropic_error),
}


def _event(kind: str, **fields: object) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _parts(content: str | list[Json] | None) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else content or []


def _text(content: str | list[Json] | None) -> str:
    return "\n".join(part["text"] for part in _parts(content) if "text" in part)
