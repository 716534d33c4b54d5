"""The process that takes an ACP agent through one turn. It reads the prompt, and writes `AcpReader`'s events."""

import asyncio
import json
import os
import sys
from typing import Any

import acp
from acp import schema

from orch_inbox.clients.reading import ROOM_FOR_A_SECRET
from orch_inbox.loop.grants import Grants
from orch_inbox.text import MIB

_LONGEST_MESSAGE = 16 * MIB
_TIME_TO_EXIT = 2  # seconds
_HOPELESS = (acp.RequestError.auth_required().code,)
_OUTAGES = (acp.RequestError.overloaded().code, acp.RequestError.quota_exceeded().code)


def main(arguments: list[str]) -> int:
    settings, *command = arguments
    return asyncio.run(_take_a_turn(json.loads(settings), command, sys.stdin.read()))


def _tell(kind: str, /, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


class _Client:
    def __init__(self, grants: Grants) -> None:
        self._grants = grants
        self._words: list[str] = []
        self._calls: dict[str, dict[str, Any]] = {}  # those under way, with all that was said of each
        self.is_listening = False  # a session that is loaded replays its history

    def flush(self) -> None:
        if self._words:
            _tell("text", text="".join(self._words))
            self._words.clear()

    async def session_update(self, session_id: str, update: Any, **_: object) -> None:
        said = update.model_dump(exclude_none=True)
        if not self.is_listening:
            return
        match said["session_update"]:
            case "agent_message_chunk":
                self._words.append(said["content"].get("text", ""))
                _tell("thinking")
            case "agent_thought_chunk":
                _tell("thinking")
            case "tool_call" | "tool_call_update":
                self._on_call(said)
            case "usage_update":
                if said.get("cost", {}).get("currency") == "USD":
                    _tell("cost", dollars=said["cost"]["amount"])
                if used := said.get("cumulative_usage"):
                    _tell("tokens", input=used.get("input_tokens"), output=used.get("output_tokens"))
            case kind if kind != "available_commands_update":
                _tell(f"acp:{kind}", update=str(said))

    def _on_call(self, said: dict[str, Any]) -> None:
        self.flush()
        name = said["tool_call_id"]
        call = self._calls[name] = self._calls.get(name, {}) | said
        if call.get("status", "pending") == "pending":
            _tell("thinking")
            return
        if not call.get("is_told"):
            call["is_told"] = True
            _tell("call", id=name, what=_describe(call))
        if call["status"] == "in_progress":
            _tell("thinking")
        else:
            parts = self._calls.pop(name).get("content", ())
            _tell(
                "output",
                id=name,
                text="\n".join(part.get("content", {}).get("text", "")[-ROOM_FOR_A_SECRET:] for part in parts),
            )

    async def request_permission(self, session_id: str, tool_call: Any, options: list[Any], **_: object) -> Any:
        call = self._calls.get(tool_call.tool_call_id, {}) | tool_call.model_dump(exclude_none=True)
        if not (is_allowed := self._allows(call)):
            _tell("denied", what=_describe(call))
        wanted = "allow_once" if is_allowed else "reject_once"
        if chosen := next((option.option_id for option in options if option.kind == wanted), None):
            return acp.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen))
        return acp.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _allows(self, call: dict[str, Any]) -> bool:
        paths = [place["path"] for place in call.get("locations", ())]
        paths += [part["path"] for part in call.get("content", ()) if "path" in part]
        if call.get("kind") == "execute":
            return self._grants.allow_paths(paths) and self._grants.allow_command(_describe(call))
        is_about_files = call.get("kind") in ("read", "search", "edit", "delete", "move")
        return is_about_files and bool(paths) and self._grants.allow_paths(paths)


def _describe(call: dict[str, Any]) -> str:
    given = call.get("raw_input")
    command = given.get("command") if isinstance(given, dict) else None
    return command if isinstance(command, str) else str(call.get("title", "a tool"))


async def _take_a_turn(settings: dict[str, Any], command: list[str], prompt: str) -> int:
    pipe = asyncio.subprocess.PIPE
    agent = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=_LONGEST_MESSAGE)
    client: Any = _Client(Grants(**settings["granted"]))
    connection = acp.connect_to_agent(client, agent.stdin, agent.stdout, use_unstable_protocol=True)
    status = 1
    try:
        session = await _open_the_session(connection, settings["session"], settings["model"])
        _tell("session", id=session)
        client.is_listening = True
        await connection.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text=prompt)])
        client.flush()
        status = 0
    except _Refusal as refusal:
        _tell("error", kind=refusal.args[0], message=refusal.args[1])
    except acp.RequestError as error:
        kind = "hopeless" if error.code in _HOPELESS else "outage" if error.code in (429, *_OUTAGES) else None
        _tell("error", kind=kind, message=f"{error} {error.data or ''}".strip())
    except (OSError, ValueError) as error:  # it has gone, or does not speak the protocol
        _tell("error", kind="error" if client.is_listening else "hopeless", message=f"The agent broke off: {error}")
    _tell("end")
    if agent.stdin:
        agent.stdin.close()
    await asyncio.wait([asyncio.ensure_future(agent.wait())], timeout=_TIME_TO_EXIT)
    os._exit(status)  # the loop ends whatever is left


class _Refusal(Exception):
    """The kind of trouble, and a message."""


async def _open_the_session(connection: Any, session: str | None, model: str | None) -> str:
    try:
        can = (await connection.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_capabilities
    except acp.RequestError as error:
        raise _Refusal("hopeless", f"It does not speak the Agent Client Protocol: {error}") from None
    if not session:
        opened = await connection.new_session(cwd=os.getcwd(), mcp_servers=[])
        session = str(opened.session_id)
    else:
        resumes = can and can.session_capabilities and can.session_capabilities.resume
        try:
            reopen = connection.resume_session if resumes else connection.load_session
            opened = await reopen(cwd=os.getcwd(), session_id=session, mcp_servers=[])
        except acp.RequestError as error:
            raise _Refusal("no_session", str(error)) from None
    if model:
        choice = next((each for each in opened.config_options or () if each.category == "model"), None)
        if not choice:
            raise _Refusal("hopeless", "It offers no choice of model. Give the model among its own arguments.")
        try:
            await connection.set_config_option(config_id=choice.id, session_id=session, value=model)
        except acp.RequestError as error:
            raise _Refusal("hopeless", f"It refuses the model {model}: {error}") from None
    return session
