"""As much of Slack as the bridge uses, on loopback: the Web API and Socket Mode."""

import itertools
import json
import socket
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from support.shell import PATIENCE, eventually
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from slack.limits import fault_in, objects

BOT_TOKEN, APP_TOKEN, CHANNEL, BOT = "xoxb-made-up", "xapp-made-up", "C1", "B1"
ANN, BOB, STRANGER = "UANN", "UBOB", "UEVE"
PAGE = 2  # small, so that every reader has to follow cursors


class MockSlack:
    def __init__(self):
        self.now = time.time
        self.messages, self.whispers, self.calls, self.acknowledged = [], [], [], set()
        # What the next calls of a method meet: "429", "hang", "lose reply" or an error's name.
        self.faults = defaultdict(deque)
        self.connections = []
        self.hanging = threading.Event()
        self._closed = threading.Event()
        self._numbers = itertools.count(1)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.slack = self
        self._sockets = serve(self._connected, "127.0.0.1", 0, close_timeout=0)
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()
        self.env = {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_CHANNEL_ID": CHANNEL,
            "ORCH_SLACK_OWNERS": f"{ANN}, {BOB}",
            "ORCH_SLACK_API_URL": f"http://127.0.0.1:{self._http.server_port}/api",
        }

    def close(self):
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()
        self._sockets.shutdown()

    # What people see and do.

    @property
    def posts(self):
        return [message for message in self.messages if message.get("bot_id")]

    def post(self, number):
        """The bridge's nth post, as it is now."""
        eventually(lambda: len(self.posts) >= number)
        return self.posts[number - 1]

    def shows(self, number, text):
        eventually(lambda: text in words(self.post(number)))

    def whispered(self, user, text):
        eventually(lambda: any(each["user"] == user and text in words(each) for each in self.whispers))

    def click(self, post, user, label, picked=()):
        """The envelope of a click, not yet delivered."""
        [(block, button)] = [
            (block, element)
            for block in post["blocks"]
            for element in block.get("elements", ())
            if element["type"] == "button" and element["text"]["text"] == label
        ]
        state = {}
        for menu in (each for each in objects(post["blocks"]) if "options" in each):
            chosen = [option for option in menu["options"] if option["text"]["text"] in picked]
            single = {"selected_option": next(iter(chosen), None)}
            state[menu["action_id"]] = single if menu["type"] == "static_select" else {"selected_options": chosen}
        return "interactive", {
            "type": "block_actions",
            "user": {"id": user},
            "channel": {"id": CHANNEL},
            "container": {"type": "message", "message_ts": post["ts"], "channel_id": CHANNEL},
            "state": {"values": {"generated": state} if state else {}},
            "actions": [button | {"block_id": block["block_id"], "action_ts": self._ts()}],
        }

    def reply(self, post, user, text, **more):
        """Adds a reply to the thread, and returns its envelope, not yet delivered."""
        message = {"type": "message", "user": user, "text": text, "ts": self._ts(), "thread_ts": post["ts"], **more}
        self.messages.append(message)
        return "events_api", {"type": "event_callback", "event": message | {"channel": CHANNEL}}

    def deliver(self, *envelopes):
        """Sends them all at once, and waits until each is acknowledged."""
        connection, ids = eventually(lambda: self.connections[-1:])[0], set()
        for kind, payload in envelopes:
            ids.add(id := f"envelope-{next(self._numbers)}")
            connection.send(json.dumps({"envelope_id": id, "type": kind, "payload": payload}))
        eventually(lambda: ids <= self.acknowledged)

    def drop(self):
        """With no closing handshake."""
        connection = eventually(lambda: self.connections[-1:])[0]
        self.connections.remove(connection)
        connection.socket.shutdown(socket.SHUT_RDWR)

    # What the bridge meets.

    def _connected(self, connection):
        with suppress(ConnectionClosed):
            connection.send(json.dumps({"type": "hello"}))
            self.connections.append(connection)
            for message in connection:
                self.acknowledged.add(json.loads(message)["envelope_id"])
        with suppress(ValueError):
            self.connections.remove(connection)

    def respond(self, method, token, given):
        """The status and the body, or None to hang up."""
        self.calls.append(method)
        fault = self.faults[method].popleft() if self.faults[method] else None
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            fault = "invalid_auth"
        elif given.get("channel", CHANNEL) != CHANNEL:
            fault = "channel_not_found"
        fault = fault_in(given.get("blocks", [])) or fault
        if fault == "429":
            return 429, {"ok": False, "error": "ratelimited"}
        if fault not in (None, "hang", "lose reply"):
            return 200, {"ok": False, "error": fault}
        body = self._act(method, given)
        if fault == "hang":
            self.hanging.set()
            self._closed.wait(PATIENCE)
        return None if fault else (200, {"ok": True} | body)

    def _act(self, method, given):
        match method:
            case "auth.test":
                return {"bot_id": BOT, "user_id": "UBOT"}
            case "apps.connections.open":
                return {"url": f"ws://127.0.0.1:{self._sockets.socket.getsockname()[1]}/link?ticket=1"}
            case "chat.postMessage":
                self.messages.append(message := given | {"ts": self._ts(), "bot_id": BOT, "user": "UBOT"})
                return {"ts": message["ts"]}
            case "chat.update":
                [index] = [i for i, message in enumerate(self.messages) if message["ts"] == given["ts"]]
                self.messages[index] = self.messages[index] | given
                return {"ts": given["ts"]}
            case "chat.postEphemeral":
                self.whispers.append(given)
                return {}
            case "conversations.history":
                return _page([m for m in self.posts[::-1] if float(m["ts"]) > float(given.get("oldest", 0))], given)
            case "conversations.replies":
                return _page([m for m in self.messages if given["ts"] in (m["ts"], m.get("thread_ts"))], given)
        return {"ok": False, "error": "unknown_method"}

    def _ts(self):
        return f"{int(self.now())}.{next(self._numbers):06d}"


def words(message):
    return "\n".join(each["text"] for each in objects(message["blocks"]) if isinstance(each.get("text"), str))


def buttons(message):
    return {each["text"]["text"]: each.get("style") for each in objects(message) if each.get("type") == "button"}


def _page(messages, given):
    end = int(given.get("cursor", 0)) + PAGE
    more = {"response_metadata": {"next_cursor": str(end)}} if end < len(messages) else {}
    return {"messages": messages[end - PAGE : end]} | more


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        given = json.loads(raw) if "json" in self.headers.get("Content-Type", "") else dict(parse_qsl(raw))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if response := self.server.slack.respond(self.path.rpartition("/")[2], token, given):
            status, body = response
            with suppress(ConnectionError):  # the bridge may have been killed
                self.send_response(status)
                if status == 429:
                    self.send_header("retry-after", "1")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
