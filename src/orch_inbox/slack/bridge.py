"""The bridge's life: one thread hears Slack, and another keeps the channel in step with the database."""

import threading
import time
from contextlib import ExitStack, closing, suppress

from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from orch_inbox.clock import FOREVER
from orch_inbox.errors import OrchError, invalid
from orch_inbox.runtime.context import Context
from orch_inbox.slack import answers, ledger, responses, settings
from orch_inbox.slack.api import Api, SlackError
from orch_inbox.slack.connection import Connection
from orch_inbox.slack.mirror import Mirror
from orch_inbox.slack.responses import Response
from orch_inbox.typing_lite import Any, Data

_LONGEST_PAUSE, _REPEAT_AFTER = 60, 600  # seconds


class Bridge:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._settings = settings.read(ctx.caller.env)
        self._stopping = threading.Event()
        self._api = Api(self._settings, self._stopping, self._tell)
        self._quiet_until: dict[str, float] = {}

    def __enter__(self) -> "Bridge":
        channel, app_token = self._settings.channel, self._settings.app_token
        bot = self._check("SLACK_BOT_TOKEN", "auth.test", "Use the app's bot token (xoxb-...).")["bot_id"]
        hint = "Invite the app to the channel, and give it the scope to read that channel's history."
        self._check("SLACK_CHANNEL_ID", "conversations.history", hint, channel=channel, limit=1)
        hint = "Use an app-level token with connections:write (xapp-...), and turn Socket Mode on."
        url = self._check("SLACK_APP_TOKEN", "apps.connections.open", hint, app_token=app_token)["url"]

        twin = self._ctx.twin()
        self._mirror = Mirror(twin, self._api, channel, bot, self._hear)
        with ExitStack() as stack:
            connection = stack.enter_context(closing(Connection(self._api, app_token, self._tell)))
            connection.message_listeners.append(self._on_message)
            connection.socket_mode_request_listeners.append(self._on_envelope)
            connection.wss_uri = url
            connection.connect()
            if not connection.is_connected():  # the SDK only logs that
                raise OrchError("cannot_start", "cannot open a WebSocket to Slack", "Check the network and any proxy.")
            thread = threading.Thread(target=self._keep_in_step, args=[twin], name="slack", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(twin.connection.cancel)
            self._stop = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._stop.close()

    def _check(self, setting: str, method: str, hint: str, **arguments: Any) -> Any:
        try:
            return self._api.call(method, **arguments)
        except SlackError as error:
            if error.code:
                raise invalid(f"Slack refused {setting} ({self._redact(str(error))})", hint) from None
            raise OrchError("cannot_start", f"cannot reach Slack ({self._redact(str(error))})") from None

    def _keep_in_step(self, ctx: Context) -> None:
        pause, failed_at = 1, time.monotonic()
        with closing(ctx), suppress(KeyboardInterrupt):
            while not self._stopping.is_set():
                try:
                    if step := ctx.connection.wait(self._mirror.next_step, FOREVER):
                        step()
                except Exception as error:  # what is left to do is in the database, so any step can be tried again
                    self._tell(f"{error}; trying again")
                    if time.monotonic() - failed_at > 2 * _LONGEST_PAUSE:
                        pause = 1
                    self._stopping.wait(pause)
                    pause, failed_at = min(2 * pause, _LONGEST_PAUSE), time.monotonic()

    def _on_message(self, _: BaseSocketModeClient, message: Data, raw: str | None) -> None:
        if message.get("type") == "hello":  # a new connection, and Slack keeps little for one that was away
            self._mirror.catch_up()

    def _on_envelope(self, connection: BaseSocketModeClient, request: SocketModeRequest) -> None:
        try:
            if response := responses.from_envelope(request.type, request.payload):
                with closing(self._ctx.twin()) as ctx:
                    self._hear(ctx, response)
        except Exception as error:
            self._tell(f"a click or reply could not be taken: {error}")
            self._mirror.catch_up()
        else:  # only after the commit, so that Slack sends again what a crash would have lost
            connection.send_socket_mode_response({"envelope_id": request.envelope_id})

    def _hear(self, ctx: Context, response: Response) -> None:
        with ctx.read() as tx:
            if response.thread_ts:
                post = ledger.at(tx, response.channel, response.thread_ts)
            else:
                post = ledger.named(tx, response.ref or "")
            if not post and ledger.unconfirmed(tx):  # it may be a reply to the post whose `ts` is not saved yet
                self._mirror.catch_up()
        if post and (why := answers.take(ctx, self._settings.owners, post, response)):
            self._mirror.explain(response, why)

    def _tell(self, trouble: str) -> None:
        """An outage is a line now and then, not one a try."""
        now = time.monotonic()
        if now >= self._quiet_until.get(trouble, now) and not self._stopping.is_set():
            self._quiet_until[trouble] = now + _REPEAT_AFTER
            self._ctx.terminal.display.tell("trouble", "slack", self._redact(trouble))

    def _redact(self, text: str) -> str:
        """A proxy's error page may quote the request."""
        return text.replace(self._settings.bot_token, "[token]").replace(self._settings.app_token, "[token]")
